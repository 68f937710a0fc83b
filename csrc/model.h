// Everything that a bundle says about running it. Immutable, so detectors can share one.
//
// A model and all its arrays are one image, with no pointers and with fields of fixed width. The
// bundle reader builds it on the heap, and firmware has a copy of it in flash.
#pragma once

#include <cstddef>
#include <cstdint>

#include "decoder_config.h"
#include "enrolled.h"
#include "front_end.h"
#include "head.h"
#include "hypee.h"
#include "layers.h"
#include "span.h"
#include "tiler.h"
#include "trigger.h"

namespace hypee {

inline constexpr std::size_t kMostExits = HYPEE_MOST_EXITS;

struct ByteRange {
  Size offset, size;
};

struct Exit {
  // The stage is one of these two.
  ByteRange graph;  // ONNX, within the bundle's bytes
  Stored<Layer> layers;
  Stored<Size> input_shape;  // of one tile
  Size input_size;
  std::uint64_t stage_macs;  // per tile
  Head head;
  TriggerCalibration triggers;  // empty for the last exit, which always answers
  EnrolledSpace enrolled;
};

// What an event can be. Nodes are the labels, then the enrolled sounds, then the groups, each
// before its parent, and last the root, which stands for an unknown sound.
struct Node {
  Stored<char> name;  // ends with a 0
  Size parent;
};

struct Model {
  Stored<Node> nodes;
  Size labels, enrolled;
  // Classes are the labels in order, then any background, which is never reported.
  bool has_background;
  Activation activation;
  FrontEndConfig front_end;
  Tiling tiling;
  Stored<Exit> exits;
  Trigger default_trigger;
  Stored<float> thresholds;  // by label
  Stored<Size> urgent;       // the labels that are watched without being named
  DecoderConfig decoder;
  float room_margin;  // by how many decibels a faint sound must stand out; 0 if it need not

  std::size_t classes() const { return labels + has_background; }
  // A hop's scores: of the classes, then of the enrolled sounds.
  std::size_t scores() const { return classes() + enrolled; }
  std::size_t first_group() const { return labels + enrolled; }
  std::size_t root() const { return nodes.size() - 1; }
  bool has_layers() const { return exits[0].layers.size() > 0; }
  // The floats per tile that a stage passes to the next.
  std::size_t handed_on(std::size_t stage) const {
    return stage + 1 < exits.size() ? exits[stage + 1].input_size : 0;
  }
  // In samples: from one answer to the next, and the length of the newest audio that one covers.
  double step_hop() const {
    return static_cast<double>(tiling.hop * front_end.frame_hop) / tiling.steps;
  }
  double step_length() const {
    return static_cast<double>(tiling.frames * front_end.frame_hop) / tiling.steps;
  }
};

// Raise it with any change to what an image holds.
inline constexpr Size kImageLayout = 2;
inline constexpr Size kImageMark = 0x65707968;

struct Image {
  Size mark, layout, size;
  Size checksum;  // the CRC-32 of all that follows
  Model model;
};

Size checksum_of(const Image& image);

static_assert(sizeof(Image) == 200 && sizeof(Exit) == 224 && sizeof(Layer) == 60,
              "an image must be the same on every processor");

}  // namespace hypee
