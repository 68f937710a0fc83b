#include <array>

#include "bundle/choice.h"
#include "bundle/readers.h"
#include "bundle/require.h"

namespace hypee {
namespace {

using nlohmann::json;

bool is_filter(LayerKind kind) { return kind == LayerKind::kStem || kind == LayerKind::kDepthwise; }

LayerShape read_shape(const json& entry, LayerKind kind) {
  const auto optional = [&](const char* key, std::size_t most) {
    return is_filter(kind) ? size_field(entry, key, 1, most) : 1;
  };
  const LayerShape shape{size_field(entry, "frames", 1, 4096),
                         size_field(entry, "bands", 1, 512),
                         size_field(entry, "channels", 1, 1 << 16),
                         size_field(entry, "outputs", 1, kWidestVector),
                         optional("kernel", kLargestKernel),
                         optional("frame_stride", kLargestKernel),
                         optional("band_stride", kLargestKernel),
                         parse_choice<Bend, 4>("bend", entry.value("bend", "none"),
                                               {"none", "relu", "hard_swish", "hard_sigmoid"})};
  require(shape.kernel % 2 == 1, "a kernel must be odd");
  if (kind == LayerKind::kMirror) {
    require(shape.channels == 1 && shape.outputs == 1, "a mirror has one channel and one output");
    return shape;
  }
  require(shape.outputs % kChannelGroup == 0, "a layer's outputs must be a multiple of 8");
  require(kind == LayerKind::kStem    ? shape.channels == 1
          : kind == LayerKind::kDense ? shape.channels % kChannelGroup == 0
                                      : shape.channels == shape.outputs,
          "a layer's channels do not suit its kind");
  return shape;
}

void read_weights(const Reading& in, const std::string& prefix, Layer& layer) {
  const LayerShape& shape = layer.shape;
  std::vector<std::size_t> lengths{shape.outputs / kChannelGroup, shape.channels, kChannelGroup};
  if (is_filter(layer.kind)) lengths = {shape.kernel, shape.kernel, shape.outputs};
  in.file.copy(prefix + "weights", lengths, in.image, layer.weights);
  in.file.copy(prefix + "scales", {shape.outputs}, in.image, layer.scales);
  in.file.copy(prefix + "biases", {shape.outputs}, in.image, layer.biases);
}

}  // namespace

// It follows how much each buffer holds, so that no layer can read or write past one.
void read_layers(const Reading& in, const std::string& prefix, const json& stage,
                 std::size_t handed_on, Exit& exit) {
  const json& entries = list_field(stage, "layers", 1, kMostLayers);
  const Span<Layer> layers = in.image.add(exit.layers, entries.size());
  const std::uint64_t features = in.model.tiling.steps * exit.head.feature_width;
  std::array<std::uint64_t, kBuffers + 1> held{exit.input_size};
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const json& entry = entries[index];
    const auto buffer = [&](const char* key, std::size_t least) {
      return static_cast<std::uint8_t>(size_field(entry, key, least, kBuffers - 1));
    };
    Layer& layer = layers[index];
    layer.kind =
        parse_choice<LayerKind, 6>("layer", text_field(entry, "kind"),
                                   {"stem", "depthwise", "dense", "mean", "scale", "mirror"});
    const bool scales = layer.kind == LayerKind::kScale;
    layer.shape = read_shape(entry, layer.kind);
    layer.from = buffer("from", kInput);
    layer.to = buffer("to", kActivations);
    layer.with = scales || entry.contains("with") ? buffer("with", kInput) : kNoBuffer;

    const std::uint64_t size = layer.output_size(), with = scales ? layer.shape.channels : size;
    const std::uint64_t due = layer.to == kActivations ? handed_on
                              : layer.to == kFeatures  ? features
                                                       : size;
    require(
        held[layer.from] == layer.input_size() && size == due && size <= kLargestTileInput &&
            (layer.with == kNoBuffer || held[layer.with] == with) && layer.to != layer.with &&
            (layer.to != layer.from || scales),
        "layer " + std::to_string(index + 1) + " of " + prefix + "layers does not fit its buffers");
    held[layer.to] = size;
    if (is_filter(layer.kind) || layer.kind == LayerKind::kDense) {
      read_weights(in, prefix + "layer" + std::to_string(index + 1) + ".", layer);
    }
  }
  require(held[kActivations] == handed_on && held[kFeatures] == features,
          prefix + "layers leave an output unwritten");
}

}  // namespace hypee
