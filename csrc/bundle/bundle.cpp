#include "bundle/bundle.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "bundle/choice.h"
#include "bundle/readers.h"
#include "bundle/require.h"
#include "bundle/settings.h"

namespace hypee {
namespace {

using nlohmann::json;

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
                              parse_window(entry.value("window", "hann")),
                              parse_framing(entry.value("framing", "inside")),
                              parse_floor_mode(entry.value("floor_mode", "add")),
                              parse_spectrum(entry.value("spectrum", "power")),
                              0,
                              number("min_frequency"),
                              number("max_frequency"),
                              number("floor"),
                              number("offset"),
                              number("scale"),
                              entry.value("pre_emphasis", 0.0)};
  validate(config);
  return config;
}

Tiling read_tiling(const json& entry) {
  const Size frames = size_field(entry, "frames", 1, 4096);
  const Tiling tiling{frames, size_field(entry, "hop", 1, frames),
                      size_field(entry, "context", 1, 64), size_field(entry, "steps", 1, frames)};
  require(tiling.steps == 1 || (tiling.context == 1 && tiling.hop == frames),
          "several steps need a context of 1 and tiles that do not overlap");
  return tiling;
}

Gaussian read_gaussian(const json& entry) {
  if (entry.is_null()) return {};
  const Gaussian gaussian{entry.at("mean").get<double>(), entry.at("sigma").get<double>()};
  require(gaussian.sigma > 0, "sigma must be above 0");
  return gaussian;
}

NormTest read_norm_test(const json& entry) {
  return {read_gaussian(entry.at("right")), read_gaussian(entry.at("wrong"))};
}

void read_triggers(const Reading& in, const json& entry, TriggerCalibration& triggers) {
  const std::size_t classes = in.model.classes();
  triggers.global_norm = read_norm_test(entry.at("global_norm"));
  const json& radii = list_field(entry, "min_radii", classes, classes);
  const json& tests = list_field(entry, "class_norms", classes, classes);
  std::copy(radii.begin(), radii.end(), in.image.add(triggers.min_radii, classes).begin());
  std::transform(tests.begin(), tests.end(), in.image.add(triggers.class_norms, classes).begin(),
                 read_norm_test);
  const Span<double> entropies = in.image.add(triggers.max_entropies, classes);
  std::fill(entropies.begin(), entropies.end(), entry.at("max_entropy").get<double>());
  if (in.model.has_background) {
    entropies[classes - 1] = entry.value("max_background_entropy", entropies[0]);
  }
  triggers.watch_score = entry.value("watch_score", 0.0);
  require(triggers.watch_score >= 0 && triggers.watch_score <= 1, "watch_score must be 0 to 1");
}

void read_urgent(const Reading& in, const json& names) {
  std::map<std::string_view, Size> labels;
  for (Size label = 0; label < in.model.labels; ++label)
    labels.emplace(in.model.nodes[label].name.data(), label);
  const Span<Size> urgent = in.image.add(in.model.urgent, names.size());
  for (std::size_t i = 0; i < urgent.size(); ++i) {
    const std::string name = names[i].get<std::string>();
    require(labels.count(name) > 0, "urgent has '" + name + "', which is no label");
    urgent[i] = labels.at(name);
  }
}

void read_calibration(const Reading& in, const json& calibration, Span<Exit> exits) {
  Model& model = in.model;
  const json& triggers = list_field(calibration, "triggers", exits.size() - 1, exits.size() - 1);
  for (std::size_t i = 0; i < triggers.size(); ++i)
    read_triggers(in, triggers[i], exits[i].triggers);
  model.default_trigger =
      parse_choice<Trigger>("trigger", text_field(calibration, "default_trigger"), kTriggerNames);
  if (calibration.contains("urgent"))
    read_urgent(in, list_field(calibration, "urgent", 0, kMostLabels));

  const json& entry = calibration.at("decoder");
  const json& listed = list_field(entry, "thresholds", model.labels, model.labels);
  std::copy(listed.begin(), listed.end(), in.image.add(model.thresholds, model.labels).begin());
  for (const float threshold : model.thresholds)
    require(threshold > 0, "thresholds must be above 0");
  model.decoder = {entry.at("hold").get<float>(), size_field(entry, "smoothing", 1, 1 << 20),
                   size_field(entry, "patience", 1, 1 << 20), entry.value("score_slope", 1.0f),
                   entry.value("score_shift", 0.0f)};
  if (entry.contains("urgent_smoothing")) {
    model.decoder.urgent_smoothing = size_field(entry, "urgent_smoothing", 1, 1 << 20);
  }
  validate(model.decoder);

  model.room_margin = calibration.value("room_margin", 0.0f);
  require(model.room_margin == 0 ||
              (model.room_margin > 0 && model.has_background && model.tiling.steps == 1),
          "room_margin must be 0, or above it for a model with a background and one step");
}

void read_model(const Reading& in, const json& manifest) {
  Model& model = in.model;
  read_nodes(in, manifest);
  model.front_end = read_front_end(manifest.at("front_end"));
  model.tiling = read_tiling(manifest.at("tiling"));
  model.has_background = manifest.value("background", true);
  model.activation = parse_choice<Activation, 3>("activation", text_field(manifest, "activation"),
                                                 {"softmax", "sigmoid", "polyphonic"});
  require(model.activation == Activation::kSigmoid || model.classes() > 1,
          "softmax needs two classes or more");
  read_calibration(in, manifest.at("calibration"), read_exits(in, manifest));
}

}  // namespace

Bundle::Bundle(std::string_view bytes) {
  try {
    const TensorFile file(bytes);
    // The version comes first: a newer format may be checked in another way.
    check_version(file);
    file.verify_checksum();
    manifest = file.metadata("manifest");
    ImageBuilder builder(bytes.size());
    read_model({file, builder, builder.model()}, parse_json(manifest));
    image_ = builder.finish();
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw std::invalid_argument("damaged: " + std::string(message.substr(message.find(' ') + 1)));
  }
}

}  // namespace hypee
