#include "cascade.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hypee {

Cascade::Cascade(const Model& model, const Kernels& kernels, StageRunner& runner,
                 Listening& listening, ExitPolicy policy, Stopwatch* stopwatch, Arena& arena)
    : model_(model),
      kernels_(kernels),
      runner_(runner),
      listening_(listening),
      stopwatch_(stopwatch),
      policy_(policy),
      max_queued_(policy.batch),
      slots_(max_queued_ + model.tiling.context - 1) {
  std::size_t largest_input = 0, widest = 0, all_widths = 0, scratch = 0;
  for (std::size_t stage = 0; stage < model.exits.size(); ++stage) {
    const Exit& exit = model.exits[stage];
    inputs_[stage] = arena.take<float>(slots_, exit.input_size);
    features_[stage] = arena.take<float>(slots_, features_size(stage));
    widest_embedding_ = std::max<std::size_t>(widest_embedding_, exit.head.dimension);
    largest_input = std::max<std::size_t>(largest_input, exit.input_size);
    widest = std::max(widest, features_size(stage));
    all_widths += exit.head.feature_width;
    scratch = std::max({scratch, exit.head.logits(), exit.enrolled.dimension()});
  }
  const std::size_t answers = max_queued_ * model.tiling.steps;
  stages_done_ = arena.take<std::size_t>(slots_);
  is_steady_ = arena.take<bool>(slots_);
  is_ordinary_ = arena.take<bool>(slots_);
  batch_input_ = arena.take<float>(slots_, largest_input);
  batch_activations_ = arena.take<float>(slots_, largest_input);
  batch_features_ = arena.take<float>(slots_, widest);
  pooled_ = arena.take<float>(2, all_widths);
  head_scratch_ = arena.take<float>(scratch);
  scores_ = arena.take<float>(answers + 1, model.scores());
  embeddings_ = arena.take<float>(answers + 1, widest_embedding_);
  batch_slots_ = arena.take<std::size_t>(slots_);
  undecided_ = arena.take<std::size_t>(max_queued_);
  context_features_ = arena.take<const float*>(model.tiling.context);
  answers_ = arena.take<Answer>(answers);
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

bool Cascade::may_repeat(std::size_t queued) const {
  const std::uint64_t hop = answered_ + queued;
  return policy_.uses_gate && hop < tiles_ &&
         (is_steady_[hop % slots_] || is_ordinary_[hop % slots_]);
}

// After a background with no event under way, the room would overrule whatever the stages said.
bool Cascade::is_foregone(std::size_t queued, const Verdict& previous) {
  if (!may_repeat(queued)) return false;
  return is_steady_[(answered_ + queued) % slots_] ||
         (previous.top_class == model_.labels && listening_.is_silent(previous.scores));
}

Span<const Answer> Cascade::answer_queued() {
  const auto queued = static_cast<std::size_t>(hops_ - answered_);
  const std::size_t steps = model_.tiling.steps;
  const Span<const Answer> answers(answers_.data(), queued * steps);
  // Nothing is kept until all are answered, in case the runner throws.
  std::size_t settled = settled_, repeats = 0;
  const Answer* previous = &previous_;
  for (std::size_t hop = 0, computed = 0; hop < queued; previous = &answers_[hop++ * steps]) {
    if (settled >= model_.decoder.patience && is_foregone(hop, previous->verdict)) {
      answers_[hop] = copy_to_row(*previous, hop);
      ++repeats;
      continue;
    }
    if (hop >= computed) {
      for (computed = hop + 1; computed < queued && !may_repeat(computed);) ++computed;
      compute(hop, computed);
    }
    name_the_room(hop, previous);
    const Verdict& verdict = answers_[hop * steps].verdict;
    if (verdict.top_class != previous->verdict.top_class) settled = 0;
    settled = listening_.is_clear(verdict.scores) ? settled + 1 : 0;
  }
  if (queued > 0) previous_ = copy_to_row(*previous, max_queued_ * steps);
  answered_ = hops_;
  settled_ = settled;
  counts_.repeats += repeats;
  for (const Answer& answer : answers) ++counts_.answers[answer.exit];
  return answers;
}

// A label that already leads may go on: a sound that lasts becomes usual, but has not ended.
void Cascade::name_the_room(std::size_t queued, const Answer* previous) {
  if (!is_ordinary_[(context_of(queued).end - 1) % slots_]) return;
  Verdict& verdict = answers_[queued].verdict;
  const std::size_t background = model_.labels;
  float* scores = &scores_[queued * model_.scores()];
  for (std::size_t i = model_.classes(); i < model_.scores(); ++i) {
    if (!previous->verdict.scores || previous->verdict.scores[i] < kEnrolledThreshold)
      scores[i] = 0;
  }
  if (verdict.top_class == background || verdict.top_class == previous->verdict.top_class) return;
  std::fill_n(scores, background, 0.0f);
  scores[verdict.top_class = background] = 1;
}

void Cascade::compute(std::size_t begin, std::size_t end) {
  undecided_count_ = end - begin;
  std::iota(undecided_.begin(), undecided_.begin() + undecided_count_, begin);
  for (std::size_t exit = 0; undecided_count_ > 0; ++exit) {
    catch_up(exit);
    lap(stopwatch_, Part::kStages);
    if (policy_.forced_exit.value_or(exit) == exit) judge_undecided(exit);
    lap(stopwatch_, Part::kHeads);
  }
}

Answer Cascade::copy_to_row(Answer answer, std::size_t row) {
  Verdict& verdict = answer.verdict;
  float *scores = &scores_[row * model_.scores()],
        *embedding = &embeddings_[row * widest_embedding_];
  std::copy_n(verdict.scores, model_.scores(), scores);
  std::copy_n(verdict.embedding, verdict.dimension, embedding);
  verdict.scores = scores;
  verdict.embedding = embedding;
  return answer;
}

void Cascade::catch_up(std::size_t stage) {
  const Exit& exit = model_.exits[stage];
  std::size_t rows = 0;
  std::uint64_t tile = 0;
  for (const std::size_t queued : Span(undecided_.data(), undecided_count_)) {
    const TileRange context = context_of(queued);
    for (tile = std::max(tile, context.begin); tile < context.end; ++tile) {
      const std::size_t slot = tile % slots_;
      if (stages_done_[slot] > stage) continue;
      std::copy_n(input_of(stage, slot), exit.input_size,
                  batch_input_.data() + rows * exit.input_size);
      batch_slots_[rows++] = slot;
    }
  }
  if (rows == 0) return;

  runner_.run(
      {stage, rows, batch_input_.data(), batch_activations_.data(), batch_features_.data()});
  counts_.stage_tiles[stage] += rows;

  const std::size_t width = features_size(stage);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t slot = batch_slots_[row];
    stages_done_[slot] = stage + 1;  // only now, in case the runner threw
    std::copy_n(batch_features_.data() + row * width, width, features_of(stage, slot));
    if (stage + 1 == model_.exits.size()) continue;
    const std::size_t size = model_.exits[stage + 1].input_size;
    std::copy_n(batch_activations_.data() + row * size, size, input_of(stage + 1, slot));
  }
}

void Cascade::judge_undecided(std::size_t exit) {
  for (const std::size_t queued : Span(undecided_.data(), std::exchange(undecided_count_, 0))) {
    if (!judge(exit, queued)) undecided_[undecided_count_++] = queued;
  }
}

// Each stage's means and maxima follow those of the stage before, as enrolled sounds read them all.
const float* Cascade::pool(std::size_t stage, TileRange context, std::size_t step) {
  float* pooled = pooled_.data();
  for (const Exit& exit : Span(model_.exits.data(), stage)) pooled += 2 * exit.head.feature_width;
  const std::size_t width = model_.exits[stage].head.feature_width;
  std::size_t tiles = 0;
  for (std::uint64_t tile = context.begin; tile < context.end; ++tile) {
    context_features_[tiles++] = features_of(stage, tile % slots_) + step * width;
  }
  pool_context(kernels_, {context_features_.data(), tiles}, width, pooled);
  return pooled;
}

// Whether the hop leaves at this exit, which it does only if every step may.
bool Cascade::judge(std::size_t index, std::size_t queued) {
  const Exit& exit = model_.exits[index];
  const bool must_answer = policy_.forced_exit || index + 1 == model_.exits.size();
  const TileRange context = context_of(queued);
  for (std::size_t step = 0; step < model_.tiling.steps; ++step) {
    const std::size_t row = queued * model_.tiling.steps + step;
    float* scores = &scores_[row * model_.scores()];
    const float* pooled = pool(index, context, step);
    const Verdict verdict = exit.head.judge(kernels_, pooled, head_scratch_.data(),
                                            &embeddings_[row * widest_embedding_], scores);
    ++counts_.head_runs[index];
    if (!must_answer && listening_.suspects(scores, exit.triggers.watch_score)) return false;
    const bool is_sure = must_answer || exit.triggers.accepts(policy_.trigger, verdict);
    if (model_.enrolled > 0 && (is_sure || listening_.asks_for_a_group())) {
      if (is_near_enrolled(index, context, scores) && !must_answer) return false;
    }
    if (!is_sure && !listening_.is_settled(scores)) return false;
    answers_[row] = {index, verdict};
  }
  return true;
}

// Scores the enrolled sounds. This exit's own features are pooled already.
bool Cascade::is_near_enrolled(std::size_t index, TileRange context, float* scores) {
  for (std::size_t stage = 0; stage < index; ++stage) pool(stage, context, 0);
  const EnrolledSpace& space = model_.exits[index].enrolled;
  float* own = scores + model_.classes();
  space.score(kernels_, pooled_.data(), head_scratch_.data(), own);
  counts_.enrolled_macs += space.macs();
  for (std::size_t sound = 0; sound < model_.enrolled; ++sound) {
    const bool is_sought = listening_.tracks[model_.labels + sound].is_reported;
    if (is_sought && own[sound] > kEnrolledDoubt) return true;
  }
  return false;
}

double Cascade::macs_saved() const {
  const auto tiles = static_cast<double>(counts_.tiles);
  const Exit& last = model_.exits.back();
  const std::size_t last_heads = last.head.macs() + last.enrolled.macs();
  double spent = static_cast<double>(counts_.enrolled_macs), baseline = 0;
  for (std::size_t i = 0; i < model_.exits.size(); ++i) {
    const Exit& exit = model_.exits[i];
    spent += static_cast<double>(counts_.stage_tiles[i]) * exit.stage_macs +
             static_cast<double>(counts_.head_runs[i]) * exit.head.macs();
    baseline += tiles * exit.stage_macs + static_cast<double>(counts_.answers[i]) * last_heads;
  }
  // Heads passed on the way can make a stream that never leaves early cost a trifle more.
  return spent < baseline ? 1 - spent / baseline : 0;
}

}  // namespace hypee
