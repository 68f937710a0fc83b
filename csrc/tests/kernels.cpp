// Each instruction set gives the plain kernels' scores.
#include "bundle/bundle.h"
#include "detector.h"
#include "layer_runner.h"
#include "support.h"

using namespace hypee;

namespace {

struct ScoreList final : Listener {
  void on_event(const Event&) override {}
  void on_answer(const Answer& answer) override {
    scores.insert(scores.end(), answer.verdict.scores,
                  answer.verdict.scores + answer.verdict.classes);
  }

  std::vector<float> scores;
};

std::vector<float> scores_with(const Kernels& kernels, const Model& model,
                               const std::vector<int16_t>& samples) {
  std::vector<char> block(4 << 20);
  Arena arena(block.data());
  LayerRunner runner(model, kernels, arena);
  Detector detector(model, kernels, runner,
                    {model.default_trigger, model.exits.size() - 1, false, 2}, arena);
  ScoreList list;
  detector.push(samples.data(), samples.size() / 2, list);
  return list.scores;
}

}  // namespace

int main(int, char** argv) {
  const Bundle bundle(read_file(argv[1]));
  const std::vector<int16_t> samples = read_samples(argv[2]);
  const std::vector<float> plain = scores_with(*supported_kernels(0), bundle.model(), samples);
  CHECK(!plain.empty() && supported_kernels(1));
  for (std::size_t rank = 1; const Kernels* kernels = supported_kernels(rank); ++rank) {
    std::puts(kernels->name);
    const std::vector<float> scores = scores_with(*kernels, bundle.model(), samples);
    CHECK(std::equal(scores.begin(), scores.end(), plain.begin(), plain.end(),
                     [](float a, float b) { return std::fabs(a - b) < 1e-4f; }));
  }
}
