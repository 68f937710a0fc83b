#include <algorithm>
#include <cmath>

#include "bundle/choice.h"
#include "bundle/readers.h"
#include "bundle/require.h"

namespace hypee {
namespace {

using nlohmann::json;

enum class Pooling { kMeanMax, kMean };

std::string prefix_of(std::size_t index) { return "exit" + std::to_string(index + 1) + "."; }

void read_affine(const Reading& in, const std::string& prefix, std::size_t rows,
                 std::size_t columns, Affine& affine) {
  in.file.copy(prefix + "projection", {rows, columns}, in.image, affine.matrix);
  in.file.copy(prefix + "bias", {rows}, in.image, affine.bias);
}

void read_readout(const Reading& in, const std::string& prefix, const json& entry, Head& head) {
  const std::size_t logits = head.logits(), dimension = head.dimension;
  const Span<float> rows =
      in.file.copy(prefix + "normals", {logits, dimension}, in.image, head.readout.matrix);
  if (head.kind == HeadKind::kLinear) {
    in.file.copy(prefix + "offsets", {logits}, in.image, head.readout.bias);
    return;
  }
  head.tangent_scale = entry.at("tangent_scale").get<float>();
  head.curvature = entry.at("curvature").get<double>();
  require(head.curvature >= 1e-6 && head.curvature <= 1e6, "the curvature must be 1e-6 to 1e6");
  if (head.kind == HeadKind::kPrototypes) {
    head.gain = std::exp(in.file.floats(prefix + "offsets", 1)[0]);
    return;
  }
  const std::vector<float> offsets = in.file.floats(prefix + "offsets", logits);
  const Span<lorentz::Plane> planes = in.image.add(head.planes, logits);
  for (std::size_t k = 0; k < logits; ++k) {
    planes[k] = lorentz::make_plane(&rows[k * dimension], dimension, offsets[k], head.curvature);
  }
}

void read_head(const Reading& in, const std::string& prefix, const json& entry, Head& head) {
  head.kind = parse_choice<HeadKind, 3>("head", text_field(entry, "kind"),
                                        {"lorentz", "linear", "prototypes"});
  const auto pooling =
      parse_choice<Pooling, 2>("pooling", text_field(entry, "pooling"), {"mean_max", "mean"});
  head.feature_width = size_field(entry, "feature_width", 1, kWidestVector);
  head.dimension = size_field(entry, "dimension", 1, kWidestVector);
  head.classes = static_cast<Size>(in.model.classes());
  head.activation = in.model.activation;
  const Size widest = std::max({head.feature_width, head.dimension, head.classes});
  require(in.model.tiling.steps * widest <= kLargestTileInput, "too many steps for so wide a head");

  const std::size_t pooled = (pooling == Pooling::kMean ? 1 : 2) * head.feature_width;
  if (entry.value("projected", true)) {
    read_affine(in, prefix, head.dimension, pooled, head.projection);
  } else {
    require(head.dimension == pooled, "a head with no projection has its features' dimension");
  }
  read_readout(in, prefix, entry, head);
}

void read_input_shape(const Reading& in, const json& entry, Exit& exit) {
  const json& lengths = list_field(entry, "input_shape", 1, 4);
  const Span<Size> shape = in.image.add(exit.input_shape, lengths.size());
  exit.input_size = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t most = kLargestTileInput / exit.input_size;
    shape[axis] = read_size(lengths[axis], "a length in input_shape", 1, most);
    exit.input_size *= shape[axis];
  }
}

void read_enrolled(const Reading& in, const json& manifest, Span<Exit> exits) {
  require(in.model.tiling.steps == 1, "enrolled sounds need a model with one step");
  const json& dimensions =
      list_field(manifest.at("enrolment"), "dimensions", exits.size(), exits.size());
  const std::size_t sounds = in.model.enrolled;
  for (std::size_t index = 0, pooled = 0; index < exits.size(); ++index) {
    const std::string prefix = prefix_of(index) + "enrolled.";
    const std::size_t dimension = read_size(dimensions[index], "a dimension", 1, kWidestVector);
    EnrolledSpace& space = exits[index].enrolled;
    pooled += 2 * exits[index].head.feature_width;
    read_affine(in, prefix, dimension, pooled, space.projection);
    in.file.copy(prefix + "prototypes", {sounds, dimension}, in.image, space.prototypes);
    in.file.copy(prefix + "reaches", {sounds}, in.image, space.reaches);
    in.file.copy(prefix + "softnesses", {sounds}, in.image, space.softnesses);
    for (const float softness : space.softnesses)
      require(softness > 0, "a softness must be above 0");
  }
}

}  // namespace

Span<Exit> read_exits(const Reading& in, const json& manifest) {
  const json& entries = list_field(manifest, "exits", 1, kMostExits);
  const Span<Exit> exits = in.image.add(in.model.exits, entries.size());
  for (std::size_t i = 0; i < exits.size(); ++i) {
    read_input_shape(in, entries[i], exits[i]);
    require(entries[i].at("macs").is_number_unsigned(), "macs must be a whole number");
    exits[i].stage_macs = entries[i].at("macs").get<std::uint64_t>();
    read_head(in, prefix_of(i), entries[i].at("head"), exits[i].head);
  }
  require(exits[0].input_size == in.model.front_end.bands * in.model.tiling.frames,
          "the first stage's input must be one tile");
  for (std::size_t i = 0; i < exits.size(); ++i) {
    if (entries[0].contains("layers")) {
      const std::size_t handed_on = i + 1 < exits.size() ? exits[i + 1].input_size : 0;
      read_layers(in, prefix_of(i), entries[i], handed_on, exits[i]);
    } else {
      exits[i].graph = in.file.byte_array(prefix_of(i) + "graph");
    }
  }
  if (in.model.enrolled > 0) read_enrolled(in, manifest, exits);
  return exits;
}

}  // namespace hypee
