// Two detectors share a model.
#include <future>

#include "support.h"

int main(int, char** argv) {
  const OpenModel model(argv[1]);
  const std::vector<int16_t> samples = read_samples(argv[2]);
  const auto hear = [&](size_t chunk) { return Stream(model).hear(samples, chunk); };
  auto other = std::async(std::launch::async, hear, 999);
  const Events events = hear(320);
  CHECK(events.size() == 3 && are_same(events, other.get()));
}
