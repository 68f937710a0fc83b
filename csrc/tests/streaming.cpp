// What a stream promises, however it is fed.
#include <algorithm>
#include <random>

#include "support.h"

namespace {

using Samples = std::vector<int16_t>;

void chunks_and_batches_do_not_matter(const hypee_model* model, const Samples& samples,
                                      const Events& expected) {
  CHECK(are_same(Stream(model).hear(samples, 7681), expected));
  const Stream batched(model, {nullptr, 0, 4, false, false});
  std::vector<float> floats;
  for (const int16_t sample : samples) floats.push_back(sample / 32768.0f);
  size_t taken = 0;
  CHECK(hypee_push_float(batched, floats.data(), floats.size(), &taken) == HYPEE_OK);
  CHECK(taken == floats.size() && are_same(batched.hear({}, 1), expected));
}

void reset_forgets_the_stream(const Stream& stream, const Samples& samples,
                              const Events& expected) {
  CHECK(hypee_push_int16(stream, samples.data(), samples.size() / 3, nullptr) == HYPEE_OK);
  CHECK(hypee_reset(stream) == HYPEE_OK && stream.poll().empty());
  CHECK(are_same(stream.hear(samples, 100'000), expected));
  hypee_stats stats;
  CHECK(hypee_read_stats(stream, &stats) == HYPEE_OK);
  CHECK(stats.audio_seconds == (2 * samples.size() + samples.size() / 3) / 16000.0);
  CHECK(stats.macs_saved > 0 && stats.answers[0] > 0 &&
        stats.stage_tiles[0] > stats.stage_tiles[1]);
}

void groups_start_and_end(const hypee_model* model, const Samples& samples) {
  const Stream stream(model, {nullptr, 0, 0, false, true});
  const char* const groups[] = {"human", "alarm"};
  hypee_choices choices = hypee_default_choices();
  choices.labels = groups;
  choices.label_count = 2;
  CHECK(hypee_listen(stream, &choices, nullptr) == HYPEE_OK);
  const Events events = stream.hear(samples, 320);
  CHECK(labels_of(events) == "human alarm human alarm");
  CHECK(!events[1].has_ended && events[2].has_ended);
}

void no_event_is_dropped(const hypee_model* model, const Samples& once) {
  const hypee_options options{nullptr, 1, 2, false, true};
  const Stream patient(model, options), eager(model, options);
  std::vector<hypee_setting> low;
  std::vector<const char*> names;
  for (size_t i = 0; const char* name = hypee_model_name(model, i); ++i) {
    names.push_back(name);
    low.push_back({name, 0.01});
  }
  const hypee_choices choices{names.data(), names.size(), nullptr, 0,   low.data(),
                              low.size(),   nullptr,      0,       0.5, 1,
                              true,         false};
  CHECK(!hypee_listen(patient, &choices, nullptr) && !hypee_listen(eager, &choices, nullptr));
  Samples samples = once;
  samples.insert(samples.end(), once.begin(), once.end());
  Events late, early;
  const auto poll = [](const Stream& stream, Events& into) {
    for (const hypee_event& event : stream.poll()) into.push_back(event);
  };
  size_t done = 0, taken = 0;
  for (;
       hypee_push_int16(patient, &samples[done], samples.size() - done, &taken) == HYPEE_POLL_FIRST;
       done += taken) {
    poll(patient, late);
  }
  CHECK(done > 0 && done + taken == samples.size());
  for (size_t i = 0; i < samples.size(); i += 4000, poll(eager, early)) {
    CHECK(
        !hypee_push_int16(eager, &samples[i], std::min<size_t>(4000, samples.size() - i), nullptr));
  }
  CHECK(!hypee_flush(patient) && !hypee_flush(eager));
  poll(patient, late);
  poll(eager, early);
  CHECK(are_same(late, early));
}

void noise_hides_no_other_channel(const hypee_model* model, const Samples& samples,
                                  const Events& expected) {
  Samples frames;
  std::minstd_rand random;
  for (const int16_t sample : samples) {
    frames.insert(frames.end(),
                  {static_cast<int16_t>(static_cast<int>(random() % 12'000) - 6'000), sample});
  }
  std::vector<char> block(hypee_downmix_size(2) + 1, 0x55);
  const auto mixed = [&](size_t chunk) {
    hypee_downmix* downmix;
    CHECK(!hypee_downmix_create(2, 16'000, &block[1], block.size() - 1, &downmix, nullptr));
    std::vector<float> mono(samples.size());
    for (size_t i = 0; i < mono.size(); i += chunk) {
      CHECK(!hypee_downmix_int16(downmix, &frames[2 * i], std::min(chunk, mono.size() - i),
                                 &mono[i]));
    }
    return mono;
  };
  const std::vector<float> mono = mixed(samples.size());
  CHECK(mono == mixed(37));
  const Stream stream(model);
  CHECK(!hypee_push_float(stream, mono.data(), mono.size(), nullptr));
  CHECK(labels_of(stream.hear({}, 1)) == labels_of(expected));
}

}  // namespace

int main(int, char** argv) {
  const OpenModel model(argv[1]);
  const Samples samples = read_samples(argv[2]);
  const Stream stream(model);
  const Events expected = stream.hear(samples, 1);
  CHECK(labels_of(expected) == "door_wood_knock speech siren");
  chunks_and_batches_do_not_matter(model, samples, expected);
  reset_forgets_the_stream(stream, samples, expected);
  groups_start_and_end(model, samples);
  no_event_is_dropped(model, samples);
  noise_hides_no_other_channel(model, samples, expected);
}
