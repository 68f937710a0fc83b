#include "bundle.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "choice.h"
#include "require.h"
#include "tensor_file.h"

namespace hypee {
namespace {

using nlohmann::json;

constexpr std::size_t kMostExits = 8, kMostLabels = 8192, kWidestVector = 8192;
constexpr std::size_t kLargestTileInput = 1
                                          << 22;  // floats; also the limit on all steps of a vector

enum class HeadKind { kLorentz, kLinear };
enum class Pooling { kMeanMax, kMean };

std::size_t size_field(const json& object, const char* key, std::size_t least, std::size_t most) {
  return read_size(object.at(key), key, least, most);
}

std::string text_field(const json& object, const char* key) {
  return object.at(key).get<std::string>();
}

const json& list_field(const json& object, const char* key, std::size_t least, std::size_t most) {
  const json& list = object.at(key);
  const std::string count =
      std::to_string(least) + (least == most ? "" : " to " + std::to_string(most));
  require(list.is_array() && list.size() >= least && list.size() <= most,
          std::string(key) + " must be a list of " + count);
  return list;
}

void check_version(const TensorFile& file) {
  require(file.metadata("format") == "hypee", "not a hypee bundle");
  const std::string text = file.metadata("format_version");
  std::size_t version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  require(version >= 1, "damaged: it has no format version");
  require(version <= kFormatVersion, "its format version is " + std::to_string(version) +
                                         ", but this hypee reads up to version " +
                                         std::to_string(kFormatVersion) + "; upgrade hypee");
}

FrontEndConfig read_front_end(const json& entry) {
  const auto size = [&](const char* key) { return size_field(entry, key, 1, 1 << 20); };
  const auto number = [&](const char* key) { return entry.at(key).get<double>(); };
  const FrontEndConfig config{size("sample_rate"),
                              size("window_size"),
                              size("frame_hop"),
                              size("fft_size"),
                              size("bands"),
                              number("min_frequency"),
                              number("max_frequency"),
                              number("floor"),
                              number("offset"),
                              number("scale"),
                              entry.value("pre_emphasis", 0.0),
                              parse_window(entry.value("window", "hann")),
                              parse_framing(entry.value("framing", "inside")),
                              parse_floor_mode(entry.value("floor_mode", "add"))};
  config.validate();
  return config;
}

Tiling read_tiling(const json& entry) {
  const std::size_t frames = size_field(entry, "frames", 1, 4096);
  const Tiling tiling{frames, size_field(entry, "hop", 1, frames),
                      size_field(entry, "context", 1, 64), size_field(entry, "steps", 1, frames)};
  require(tiling.steps == 1 || (tiling.context == 1 && tiling.hop == frames),
          "several steps need a context of 1 and tiles that do not overlap");
  return tiling;
}

Head read_head(const TensorFile& file, const std::string& prefix, const json& entry,
               const Model& model) {
  const auto kind =
      parse_choice<HeadKind, 2>("head", text_field(entry, "kind"), {"lorentz", "linear"});
  const auto pooling =
      parse_choice<Pooling, 2>("pooling", text_field(entry, "pooling"), {"mean_max", "mean"});
  const std::size_t width = size_field(entry, "feature_width", 1, kWidestVector);
  const std::size_t dimension = size_field(entry, "dimension", 1, kWidestVector);
  const std::size_t pooled = pooling == Pooling::kMean ? width : 2 * width,
                    classes = model.classes();
  require(model.tiling.steps * std::max({width, dimension, classes}) <= kLargestTileInput,
          "too many steps for so wide a head");

  Affine projection;
  if (entry.value("projected", true)) {
    projection = {file.floats(prefix + "projection", {dimension, pooled}),
                  file.floats(prefix + "bias", {dimension})};
  } else {
    require(dimension == pooled, "a head with no projection has its features' dimension");
  }
  const std::size_t logits = classes + (model.activation == Activation::kPolyphonic);
  Affine planes{file.floats(prefix + "normals", {logits, dimension}),
                file.floats(prefix + "offsets", {logits})};
  if (kind == HeadKind::kLinear)
    return {width, dimension, classes, projection, planes, model.activation};
  const LorentzReadout readout{
      entry.at("tangent_scale").get<float>(),
      lorentz::Classifier(planes.matrix, planes.bias, entry.at("curvature").get<double>())};
  return {width, dimension, classes, projection, readout, model.activation};
}

Exit read_exit(const TensorFile& file, std::size_t index, const json& entry, const Model& model) {
  const std::string prefix = "exit" + std::to_string(index + 1) + ".";
  std::vector<std::size_t> shape;
  std::size_t size = 1;
  for (const json& length : list_field(entry, "input_shape", 1, 4)) {
    shape.push_back(read_size(length, "a length in input_shape", 1, kLargestTileInput / size));
    size *= shape.back();
  }
  return {file.byte_array(prefix + "graph"),
          shape,
          size,
          entry.at("macs").get<std::uint64_t>(),
          read_head(file, prefix, entry.at("head"), model),
          {}};
}

std::optional<Gaussian> read_gaussian(const json& entry) {
  if (entry.is_null()) return std::nullopt;
  const Gaussian gaussian{entry.at("mean").get<double>(), entry.at("sigma").get<double>()};
  require(gaussian.sigma > 0, "sigma must be above 0");
  return gaussian;
}

NormTest read_norm_test(const json& entry) {
  return {read_gaussian(entry.at("right")), read_gaussian(entry.at("wrong"))};
}

TriggerCalibration read_triggers(const json& entry, const Model& model) {
  const std::size_t classes = model.classes();
  TriggerCalibration triggers{
      read_norm_test(entry.at("global_norm")),
      {},
      list_field(entry, "min_radii", classes, classes).get<std::vector<double>>(),
      std::vector<double>(classes, entry.at("max_entropy").get<double>())};
  if (model.has_background) {
    triggers.max_entropies.back() =
        entry.value("max_background_entropy", triggers.max_entropies[0]);
  }
  for (const json& test : list_field(entry, "class_norms", classes, classes)) {
    triggers.class_norms.push_back(read_norm_test(test));
  }
  return triggers;
}

DecoderConfig read_decoder(const json& entry, std::size_t labels) {
  const DecoderConfig config{
      list_field(entry, "thresholds", labels, labels).get<std::vector<float>>(),
      entry.at("hold").get<float>(),
      size_field(entry, "smoothing", 1, 1 << 20),
      size_field(entry, "patience", 1, 1 << 20),
      entry.value("score_slope", 1.0f),
      entry.value("score_shift", 0.0f)};
  config.validate();
  return config;
}

Model read_model(const TensorFile& file) {
  Model model;
  model.manifest = file.metadata("manifest");
  const json manifest = parse_json(model.manifest);
  model.labels = list_field(manifest, "labels", 1, kMostLabels).get<std::vector<std::string>>();
  model.front_end = read_front_end(manifest.at("front_end"));
  model.tiling = read_tiling(manifest.at("tiling"));

  model.has_background = manifest.value("background", true);
  model.activation = parse_choice<Activation, 3>("activation", text_field(manifest, "activation"),
                                                 {"softmax", "sigmoid", "polyphonic"});
  require(model.activation == Activation::kSigmoid || model.classes() > 1,
          "softmax needs two classes or more");
  for (const json& entry : list_field(manifest, "exits", 1, kMostExits)) {
    model.exits.push_back(read_exit(file, model.exits.size(), entry, model));
  }
  require(model.exits[0].input_size == model.front_end.bands * model.tiling.frames,
          "the first stage's input must be one tile");

  const json& calibration = manifest.at("calibration");
  const std::size_t early_exits = model.exits.size() - 1;
  const json& triggers = list_field(calibration, "triggers", early_exits, early_exits);
  for (std::size_t i = 0; i < early_exits; ++i) {
    model.exits[i].triggers = read_triggers(triggers[i], model);
  }
  model.default_trigger = parse_trigger(text_field(calibration, "default_trigger"));
  model.decoder = read_decoder(calibration.at("decoder"), model.labels.size());
  model.room_margin = calibration.value("room_margin", 0.0f);
  require(model.room_margin == 0 ||
              (model.room_margin > 0 && model.has_background && model.tiling.steps == 1),
          "room_margin must be 0, or above it for a model with a background and one step");
  return model;
}

}  // namespace

Model read_bundle(std::string_view bytes) {
  try {
    const TensorFile file(bytes);
    // The version comes first: a newer format may be checked in another way.
    check_version(file);
    file.verify_checksum();
    return read_model(file);
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw std::invalid_argument("damaged: " + std::string(message.substr(message.find(' ') + 1)));
  }
}

}  // namespace hypee
