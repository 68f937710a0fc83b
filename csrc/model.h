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
  // Classes are the labels in order, then any background, which is never reported.
  std::vector<std::string> labels;
  bool has_background;
  Activation activation;
  FrontEndConfig front_end;
  Tiling tiling;
  std::vector<Exit> exits;
  Trigger default_trigger;
  DecoderConfig decoder;
  float room_margin;  // by how many decibels a faint sound must stand out; 0 if it need not

  std::size_t classes() const { return labels.size() + has_background; }
  // In samples: from one answer to the next, and the length of the newest audio that one covers.
  double step_hop() const {
    return static_cast<double>(tiling.hop * front_end.frame_hop) / tiling.steps;
  }
  double step_length() const {
    return static_cast<double>(tiling.frames * front_end.frame_hop) / tiling.steps;
  }
};

}  // namespace hypee
