// Everything that a bundle says about running it. Immutable, so detectors can share one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "decoder.h"
#include "front_end.h"
#include "head.h"
#include "tiler.h"
#include "trigger.h"

namespace hypee {

struct ByteRange {
  std::size_t offset, size;
};

struct Exit {
  ByteRange graph;                       // the stage's ONNX graph, within the bundle's bytes
  std::vector<std::size_t> input_shape;  // of one tile
  std::size_t input_size;
  std::uint64_t stage_macs;  // per tile
  Head head;
  TriggerCalibration triggers;  // empty for the last exit, which always answers
};

struct Model {
  std::string manifest;  // JSON, for the fields that only tools read
  // Classes are the labels in order, then background, which is never reported.
  std::vector<std::string> labels;
  FrontEndConfig front_end;
  Tiling tiling;
  std::vector<Exit> exits;
  Trigger default_trigger;
  DecoderConfig decoder;

  std::size_t classes() const { return labels.size() + 1; }
  double hop_seconds() const {
    return static_cast<double>(tiling.hop * front_end.frame_hop) / front_end.sample_rate;
  }
};

}  // namespace hypee
