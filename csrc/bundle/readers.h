// The parts of the bundle reader. Each checks a size before it takes memory for it.
#pragma once

#include <string>

#include "bundle/tensor_file.h"

namespace hypee {

inline constexpr std::size_t kMostLabels = 8192, kMostEnrolled = 256, kWidestVector = 8192;
inline constexpr std::size_t kMostLayers = 256, kLargestKernel = 7;
// In floats. Also the limit on all steps of a vector, and on a layer's input and output.
inline constexpr std::size_t kLargestTileInput = 1 << 22;

struct Reading {
  const TensorFile& file;
  ImageBuilder& image;
  Model& model;
};

void read_nodes(const Reading& in, const nlohmann::json& manifest);
Span<Exit> read_exits(const Reading& in, const nlohmann::json& manifest);
// `handed_on` is the size of the next stage's input, or 0 for the last stage.
void read_layers(const Reading& in, const std::string& prefix, const nlohmann::json& entry,
                 std::size_t handed_on, Exit& exit);

}  // namespace hypee
