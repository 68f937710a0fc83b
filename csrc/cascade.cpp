#include "cascade.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "require.h"

namespace hypee {

Cascade::Cascade(const Model& model, const Kernels& kernels, StageRunner& runner,
                 const Decoder& decoder, ExitPolicy policy, std::size_t max_queued,
                 Stopwatch* stopwatch)
    : model_(model),
      kernels_(kernels),
      runner_(runner),
      decoder_(decoder),
      stopwatch_(stopwatch),
      policy_(policy),
      max_queued_(max_queued),
      slots_(max_queued + model.tiling.context - 1) {
  const std::size_t exits = model.exits.size(), steps = model.tiling.steps;
  require(policy.forced_exit.value_or(0) < exits, "exit must be 1 to " + std::to_string(exits));
  require(max_queued >= 1 && max_queued <= 256, "the batch size must be 1 to 256");

  std::size_t largest_input = 0, widest = 0, scratch = 0;
  for (const Exit& exit : model.exits) {
    inputs_.emplace_back(slots_ * exit.input_size);
    features_.emplace_back(slots_ * steps * exit.head.feature_width);
    widest_embedding_ = std::max(widest_embedding_, exit.head.dimension);
    largest_input = std::max(largest_input, exit.input_size);
    widest = std::max(widest, exit.head.feature_width);
    scratch = std::max(scratch, exit.head.scratch_size());
  }
  stages_done_.resize(slots_);
  is_steady_.resize(slots_);
  is_ordinary_.resize(slots_);
  batch_input_.resize(slots_ * largest_input);
  batch_activations_.resize(slots_ * largest_input);
  batch_features_.resize(slots_ * steps * widest);
  head_scratch_.resize(scratch);
  scores_.resize((max_queued * steps + 1) * model.classes());
  embeddings_.resize((max_queued * steps + 1) * widest_embedding_);
  batch_slots_.reserve(slots_);
  undecided_.reserve(max_queued);
  context_features_.resize(model.tiling.context);
  answers_.reserve(max_queued * steps);
  counts_.stage_tiles = counts_.head_runs = counts_.answers = std::vector<std::uint64_t>(exits);
}

float* Cascade::input_of(std::size_t stage, std::size_t slot) {
  return inputs_[stage].data() + slot * model_.exits[stage].input_size;
}

std::size_t Cascade::features_size(std::size_t stage) const {
  return model_.tiling.steps * model_.exits[stage].head.feature_width;
}

float* Cascade::features_of(std::size_t stage, std::size_t slot) {
  return features_[stage].data() + slot * features_size(stage);
}

float* Cascade::queue_tile() {
  const std::size_t slot = tiles_++ % slots_;
  // These differ from a plain increment only after a runner threw while the stream was draining.
  hops_ = tiles_;
  answered_ = std::min(answered_, hops_ - 1);
  stages_done_[slot] = 0;
  is_steady_[slot] = is_ordinary_[slot] = false;
  ++counts_.tiles;
  return input_of(0, slot);
}

bool Cascade::queue_drain() {
  if (tiles_ == 0 || hops_ == tiles_ + model_.tiling.context - 1) return false;
  ++hops_;
  return true;
}

Cascade::TileRange Cascade::context_of(std::size_t queued) const {
  const std::uint64_t end = answered_ + queued + 1;
  return {end - std::min<std::uint64_t>(end, model_.tiling.context), std::min(end, tiles_)};
}

bool Cascade::is_steady(std::size_t queued) const {
  return answered_ + queued < tiles_ && is_steady_[(answered_ + queued) % slots_];
}

const std::vector<Answer>& Cascade::answer_queued() {
  const auto queued = static_cast<std::size_t>(hops_ - answered_), steps = model_.tiling.steps;
  answers_.resize(queued * steps);
  // Nothing is kept until all are answered, in case the runner throws.
  std::size_t settled = settled_, repeats = 0;
  const Answer* previous = &previous_;
  for (std::size_t hop = 0, computed = 0; hop < queued; previous = &answers_[hop++ * steps]) {
    if (is_steady(hop) && settled >= decoder_.patience()) {
      answers_[hop] = copy_to_row(*previous, hop);
      ++repeats;
      continue;
    }
    if (hop >= computed) {
      for (computed = hop + 1; computed < queued && !is_steady(computed);) ++computed;
      compute(hop, computed);
    }
    name_the_room(hop, previous);
    const Verdict& verdict = answers_[hop * steps].verdict;
    if (verdict.top_class != previous->verdict.top_class) settled = 0;
    settled = decoder_.is_clear(verdict.scores) ? settled + 1 : 0;
  }
  if (queued > 0) previous_ = copy_to_row(*previous, max_queued_ * steps);
  answered_ = hops_;
  settled_ = settled;
  counts_.repeats += repeats;
  for (const Answer& answer : answers_) ++counts_.answers[answer.exit];
  return answers_;
}

// A label that already leads may go on: a sound that lasts becomes usual, but has not ended.
void Cascade::name_the_room(std::size_t queued, const Answer* previous) {
  if (!is_ordinary_[(context_of(queued).end - 1) % slots_]) return;
  Verdict& verdict = answers_[queued].verdict;
  const std::size_t background = model_.labels.size();
  if (verdict.top_class == background || verdict.top_class == previous->verdict.top_class) return;
  float* scores = &scores_[queued * verdict.classes];
  std::fill_n(scores, background, 0.0f);
  scores[verdict.top_class = background] = 1;
}

void Cascade::compute(std::size_t begin, std::size_t end) {
  undecided_.resize(end - begin);
  std::iota(undecided_.begin(), undecided_.end(), begin);
  for (std::size_t exit = 0; !undecided_.empty(); ++exit) {
    catch_up(exit);
    lap(stopwatch_, Part::kStages);
    if (policy_.forced_exit.value_or(exit) == exit) judge_undecided(exit);
    lap(stopwatch_, Part::kHeads);
  }
}

Answer Cascade::copy_to_row(Answer answer, std::size_t row) {
  Verdict& verdict = answer.verdict;
  float *scores = &scores_[row * verdict.classes],
        *embedding = &embeddings_[row * widest_embedding_];
  std::copy_n(verdict.scores, verdict.classes, scores);
  std::copy_n(verdict.embedding, verdict.dimension, embedding);
  verdict.scores = scores;
  verdict.embedding = embedding;
  return answer;
}

void Cascade::catch_up(std::size_t stage) {
  const Exit& exit = model_.exits[stage];
  batch_slots_.clear();
  std::uint64_t tile = 0;
  for (const std::size_t queued : undecided_) {
    const TileRange context = context_of(queued);
    for (tile = std::max(tile, context.begin); tile < context.end; ++tile) {
      const std::size_t slot = tile % slots_;
      if (stages_done_[slot] > stage) continue;
      std::copy_n(input_of(stage, slot), exit.input_size,
                  batch_input_.data() + batch_slots_.size() * exit.input_size);
      batch_slots_.push_back(slot);
    }
  }
  if (batch_slots_.empty()) return;

  runner_.run({stage, batch_slots_.size(), batch_input_.data(), batch_activations_.data(),
               batch_features_.data()});
  counts_.stage_tiles[stage] += batch_slots_.size();

  const std::size_t width = features_size(stage);
  for (std::size_t row = 0; row < batch_slots_.size(); ++row) {
    const std::size_t slot = batch_slots_[row];
    stages_done_[slot] = stage + 1;  // only now, in case the runner threw
    std::copy_n(batch_features_.data() + row * width, width, features_of(stage, slot));
    if (stage + 1 == model_.exits.size()) continue;
    const std::size_t size = model_.exits[stage + 1].input_size;
    std::copy_n(batch_activations_.data() + row * size, size, input_of(stage + 1, slot));
  }
}

void Cascade::judge_undecided(std::size_t exit) {
  std::size_t still_undecided = 0;
  for (const std::size_t queued : undecided_) {
    if (!judge(exit, queued)) undecided_[still_undecided++] = queued;
  }
  undecided_.resize(still_undecided);
}

// Whether the hop leaves at this exit, which it does only if every step may.
bool Cascade::judge(std::size_t index, std::size_t queued) {
  const Exit& exit = model_.exits[index];
  const bool must_answer = policy_.forced_exit || index + 1 == model_.exits.size();
  const TileRange context = context_of(queued);
  for (std::size_t step = 0; step < model_.tiling.steps; ++step) {
    std::size_t tiles = 0;
    for (std::uint64_t tile = context.begin; tile < context.end; ++tile) {
      context_features_[tiles++] =
          features_of(index, tile % slots_) + step * exit.head.feature_width;
    }
    const std::size_t row = queued * model_.tiling.steps + step;
    const Verdict verdict = exit.head.judge(
        kernels_, context_features_.data(), tiles, head_scratch_.data(),
        embeddings_.data() + row * widest_embedding_, scores_.data() + row * model_.classes());
    ++counts_.head_runs[index];
    if (!must_answer && !exit.triggers.accepts(policy_.trigger, verdict)) return false;
    answers_[row] = {index, verdict};
  }
  return true;
}

double Cascade::macs_saved() const {
  const auto tiles = static_cast<double>(counts_.tiles);
  double spent = 0, baseline = 0;
  for (std::size_t i = 0; i < model_.exits.size(); ++i) {
    const Exit& exit = model_.exits[i];
    spent += static_cast<double>(counts_.stage_tiles[i]) * exit.stage_macs +
             static_cast<double>(counts_.head_runs[i]) * exit.head.macs();
    baseline += tiles * exit.stage_macs +
                static_cast<double>(counts_.answers[i]) * model_.exits.back().head.macs();
  }
  // Heads passed on the way can make a stream that never leaves early cost a trifle more.
  return spent < baseline ? 1 - spent / baseline : 0;
}

}  // namespace hypee
