// Runs the stages that the trigger asks for, on the tiles that they have not seen.
//
// Hop h hears the tiles from h - context + 1 to h, as far as they exist. Queued hops go through the
// exits together, so a stage gets one batch; which tiles it sees does not depend on that grouping.
//
// A steady hop repeats the answer before it and runs no stage, provided that the answers have
// settled. A doubtful one is never repeated: that could turn a flicker into an event, or end one.
// An ordinary hop repeats too, if they have settled on background.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "listening.h"
#include "model.h"
#include "stage_runner.h"
#include "stopwatch.h"

namespace hypee {

struct ExitPolicy {
  Trigger trigger;
  std::optional<std::size_t> forced_exit;  // from 0
  bool uses_gate;     // it takes a context of several tiles, and no forced exit
  std::size_t batch;  // how many hops may be queued, and so go through the exits together
};

// A hop has one for each step, all from the same exit.
struct Answer {
  std::size_t exit;
  Verdict verdict;
};

// Work done since construction, by exit.
struct Counts {
  std::array<std::uint64_t, kMostExits> stage_tiles{}, head_runs{}, answers{};
  std::uint64_t tiles = 0, repeats = 0;  // `answers` includes the repeated ones
  std::uint64_t enrolled_macs = 0;
};

class Cascade {
 public:
  // What is passed by reference or pointer must outlive the cascade. The listening says which
  // answers are clear, and which settle its question.
  Cascade(const Model& model, const Kernels& kernels, StageRunner& runner, Listening& listening,
          ExitPolicy policy, Stopwatch* stopwatch, Arena& arena);

  // Queues the next hop, and returns where the caller must write its new tile.
  float* queue_tile();
  // Says that the hop just queued sounds as the one before it.
  void mark_steady() { is_steady_[(tiles_ - 1) % slots_] = true; }
  // Says that it holds nothing but the room, so that no new label may top it.
  void mark_ordinary() { is_ordinary_[(tiles_ - 1) % slots_] = true; }
  // Queues a hop past the last tile, if its context still holds one. At the end of a stream this
  // lets the last tiles be heard as often as the others.
  bool queue_drain();
  bool is_full() const { return hops_ - answered_ == max_queued_; }

  // Answers the steps of the queued hops, in order. The result is valid until the next call.
  Span<const Answer> answer_queued();
  // Has the next hops computed, as what counts as clear has changed.
  void unsettle() { settled_ = 0; }
  void reset() { tiles_ = hops_ = answered_ = settled_ = 0; }

  const Counts& counts() const { return counts_; }
  // The share of MACs saved against always running to the last exit.
  double macs_saved() const;

 private:
  struct TileRange {
    std::uint64_t begin, end;
  };

  TileRange context_of(std::size_t queued) const;
  bool may_repeat(std::size_t queued) const;
  bool is_foregone(std::size_t queued, const Verdict& previous);
  void name_the_room(std::size_t queued, const Answer* previous);
  void compute(std::size_t begin, std::size_t end);
  Answer copy_to_row(Answer answer, std::size_t row);
  void catch_up(std::size_t stage);
  void judge_undecided(std::size_t exit);
  bool judge(std::size_t exit, std::size_t queued);
  bool is_near_enrolled(std::size_t exit, TileRange context, float* scores);
  const float* pool(std::size_t stage, TileRange context, std::size_t step);
  float* input_of(std::size_t stage, std::size_t slot);
  std::size_t features_size(std::size_t stage) const;
  float* features_of(std::size_t stage, std::size_t slot);

  const Model& model_;
  const Kernels& kernels_;
  StageRunner& runner_;
  Listening& listening_;
  Stopwatch* stopwatch_;
  ExitPolicy policy_;
  std::size_t max_queued_, slots_, widest_embedding_ = 0;

  // The tile cache: rings in which tile t has slot t % slots_.
  std::array<Span<float>, kMostExits> inputs_, features_;  // by stage
  Span<std::size_t> stages_done_;
  Span<bool> is_steady_, is_ordinary_;

  Span<float> batch_input_, batch_activations_, batch_features_, pooled_, head_scratch_;
  Span<float> scores_, embeddings_;  // a row for each answer, and one for `previous_`
  Span<std::size_t> batch_slots_, undecided_;
  std::size_t undecided_count_ = 0;
  Span<const float*> context_features_;
  Span<Answer> answers_;
  Answer previous_{};
  std::size_t settled_ = 0;  // how many answers in a row were clear and alike

  std::uint64_t tiles_ = 0, hops_ = 0, answered_ = 0;
  Counts counts_;
};

}  // namespace hypee
