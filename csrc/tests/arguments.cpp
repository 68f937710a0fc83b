// Every function, with null, zero and oversized arguments.
#include "bundle/bundle.h"
#include "support.h"

namespace {

hypee_error error;

bool refuses(hypee_status status, hypee_status expected, const char* fragment) {
  return status == expected && std::strstr(error.message, fragment);
}

void sweep_loading(const char* path) {
  const std::string bytes = read_file(path), long_name(5000, 'x');
  const hypee_model* model = nullptr;
  CHECK(hypee_model_open(nullptr, &model, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_model_open(path, nullptr, &error) == HYPEE_BAD_ARGUMENT);
  for (const char* bad : {"", ".", "no such file", long_name.c_str()}) {
    CHECK(hypee_model_open(bad, &model, &error) == HYPEE_BAD_MODEL && !model);
    CHECK(std::strlen(error.message) < sizeof error.message);
  }
  CHECK(hypee_model_read(nullptr, 1, &model, &error) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_model_read(bytes.data(), bytes.size(), nullptr, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(refuses(hypee_model_read(bytes.data(), 0, &model, &error), HYPEE_BAD_MODEL, "empty"));
  CHECK(
      refuses(hypee_model_read(bytes.data(), SIZE_MAX, &model, &error), HYPEE_BAD_MODEL, "1 GiB"));
  CHECK(refuses(hypee_model_read(bytes.data(), bytes.size() - 1, &model, &error), HYPEE_BAD_MODEL,
                "cut off"));
  hypee_model_close(nullptr);
  for (int status = 0; status < 8; ++status) CHECK(*hypee_status_text(hypee_status(status)));
}

void sweep_images(const char* path) {
  const hypee::Bundle bundle(read_file(path));
  const size_t size = bundle.image().size;
  std::vector<uint64_t> image(size / 8);
  std::memcpy(image.data(), static_cast<const void*>(&bundle.image()), size);
  const hypee_model* model = nullptr;
  const char* bytes = reinterpret_cast<const char*>(image.data());
  for (const char* bad : {static_cast<const char*>(nullptr), bytes + 1}) {
    CHECK(hypee_model_from_image(bad, size, &model, &error) == HYPEE_BAD_ARGUMENT);
  }
  CHECK(hypee_model_from_image(bytes, size, nullptr, nullptr) == HYPEE_BAD_ARGUMENT);
  for (const size_t bad : {size_t{0}, size_t{8}, size - 8, size + 8, SIZE_MAX}) {
    CHECK(hypee_model_from_image(bytes, bad, &model, &error) == HYPEE_BAD_MODEL && !model);
  }
  CHECK((hypee_model_from_image(bytes, size, &model, &error) == HYPEE_OK) ==
        bundle.model().has_layers());
  hypee_model_close(model);
  image[image.size() / 2] ^= 1;
  CHECK(refuses(hypee_model_from_image(bytes, size, &model, &error), HYPEE_BAD_MODEL, "damaged"));
}

void sweep_queries(const hypee_model* model) {
  CHECK(!hypee_model_sample_rate(nullptr) && !hypee_model_exit_count(nullptr));
  CHECK(!hypee_model_name_count(nullptr) && !hypee_model_name(nullptr, 0));
  CHECK(hypee_model_sample_rate(model) == 16000 && hypee_model_exit_count(model) >= 2);
  const size_t names = hypee_model_name_count(model);
  CHECK(!hypee_model_name(model, names) && !hypee_model_name(model, SIZE_MAX));
  CHECK(std::string(hypee_model_name(model, 0)) == "airplane");
  CHECK(std::string(hypee_model_name(model, names - 1)) == "unknown");
}

void sweep_creation(const hypee_model* model) {
  std::vector<char> block(hypee_detector_size(model, nullptr));
  hypee_detector* detector = nullptr;
  const auto create = [&](const hypee_model* of, hypee_options options, void* memory, size_t size) {
    return hypee_detector_create(of, &options, memory, size, &detector, &error);
  };
  CHECK(hypee_detector_size(nullptr, nullptr) == 0);
  CHECK(create(nullptr, {}, block.data(), block.size()) == HYPEE_BAD_ARGUMENT);
  CHECK(create(model, {}, nullptr, block.size()) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_detector_create(model, nullptr, block.data(), block.size(), nullptr, nullptr) ==
        HYPEE_BAD_ARGUMENT);
  for (const size_t size : {size_t{0}, block.size() - 1}) {
    CHECK(create(model, {}, block.data(), size) == HYPEE_OUT_OF_MEMORY && !detector);
  }
  for (const hypee_options& bad : {hypee_options{"", 0, 0, false, false},
                                   {"sure", 0, 0, false, false},
                                   {nullptr, 4, 0, false, false},
                                   {nullptr, SIZE_MAX, 0, false, false},
                                   {nullptr, 0, 257, false, false},
                                   {nullptr, 0, SIZE_MAX, false, false}}) {
    CHECK(hypee_detector_size(model, &bad) == 0);
    CHECK(create(model, bad, block.data(), block.size()) == HYPEE_BAD_ARGUMENT);
  }
  CHECK(create(model, {}, block.data(), SIZE_MAX) == HYPEE_OK && detector);
}

void sweep_choices(const Stream& stream) {
  const auto refused = [&](const char* fragment, auto edit) {
    hypee_choices choices = hypee_default_choices();
    edit(choices);
    return refuses(hypee_listen(stream, &choices, &error), HYPEE_BAD_ARGUMENT, fragment);
  };
  const hypee_choices usual = hypee_default_choices();
  CHECK(hypee_listen(nullptr, &usual, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_listen(stream, nullptr, &error) == HYPEE_BAD_ARGUMENT);
  std::string accents;
  for (int i = 0; i < 300; ++i) accents += "é";
  const char* const names[] = {"dog", nullptr, "dgo", accents.c_str()};
  for (const size_t count : {size_t{1}, SIZE_MAX}) {
    CHECK(refused("list", [&](auto& c) { c.label_count = count; }));
    CHECK(refused("list", [&](auto& c) { c.exclude_count = count; }));
    CHECK(refused("list", [&](auto& c) { c.threshold_count = count; }));
    CHECK(refused("list", [&](auto& c) { c.min_duration_count = count; }));
  }
  CHECK(refused("too long", [&](auto& c) { c.labels = names, c.label_count = SIZE_MAX; }));
  CHECK(refused("no label is left", [&](auto& c) { c.labels = names; }));
  CHECK(refused("NULL", [&](auto& c) { c.labels = names, c.label_count = 2; }));
  CHECK(refused("no label 'dgo'", [&](auto& c) { c.exclude = names + 2, c.exclude_count = 1; }));
  CHECK(refused("no label", [&](auto& c) { c.exclude = names + 3, c.exclude_count = 1; }));
  CHECK(std::string(error.message).substr(std::strlen(error.message) - 2) == "é");
  for (const double bad : {-1.0, 1e300, double{NAN}, double{INFINITY}}) {
    const hypee_setting setting{"dog", bad};
    CHECK(refused("sensitivity", [&](auto& c) { c.sensitivity = bad; }));
    CHECK(refused("maximum duration", [&](auto& c) { c.max_duration = bad; }));
    CHECK(refused("dog's threshold",
                  [&](auto& c) { c.thresholds = &setting, c.threshold_count = 1; }));
    CHECK(refused("dog's minimum",
                  [&](auto& c) { c.min_durations = &setting, c.min_duration_count = 1; }));
  }
}

void an_unused_setting_is_named(const Stream& stream) {
  const char* const siren[] = {"siren"};
  const hypee_setting settings[] = {{"", 0.5}, {"alarm", 0.5}, {"dog", 0.5}};
  hypee_choices choices = hypee_default_choices();
  choices.labels = siren, choices.label_count = 1;
  choices.thresholds = settings, choices.threshold_count = 3;
  CHECK(refuses(hypee_listen(stream, &choices, &error), HYPEE_OK, "'dog' has a setting"));
  choices.threshold_count = 2;
  CHECK(hypee_listen(stream, &choices, &error) == HYPEE_OK && !*error.message);
}

void sweep_downmix() {
  std::vector<char> block(hypee_downmix_size(HYPEE_MOST_CHANNELS));
  hypee_downmix* downmix = nullptr;
  const auto create = [&](size_t channels, uint32_t rate, void* memory, size_t size) {
    return hypee_downmix_create(channels, rate, memory, size, &downmix, &error);
  };
  for (const size_t bad : {size_t{0}, size_t{HYPEE_MOST_CHANNELS + 1}, SIZE_MAX}) {
    CHECK(hypee_downmix_size(bad) == 0);
    CHECK(refuses(create(bad, 16'000, block.data(), block.size()), HYPEE_BAD_ARGUMENT, "channels"));
  }
  for (const uint32_t bad : {uint32_t{0}, UINT32_MAX}) {
    CHECK(refuses(create(2, bad, block.data(), block.size()), HYPEE_BAD_ARGUMENT, "rate"));
  }
  CHECK(create(2, 16'000, nullptr, block.size()) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_downmix_create(2, 16'000, block.data(), block.size(), nullptr, nullptr) ==
        HYPEE_BAD_ARGUMENT);
  CHECK(create(2, 16'000, block.data(), hypee_downmix_size(2) - 1) == HYPEE_OUT_OF_MEMORY &&
        !downmix);
  CHECK(create(3, 1'000, block.data(), block.size()) == HYPEE_OK);
  std::vector<float> frames, mono(1'000);
  for (size_t i = 0; i < mono.size(); ++i)
    frames.insert(frames.end(), {NAN, INFINITY, i % 2 * 1e9f});
  CHECK(hypee_downmix_float(nullptr, frames.data(), 1, mono.data()) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_downmix_float(downmix, nullptr, 1, mono.data()) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_downmix_float(downmix, frames.data(), 1, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_downmix_float(downmix, frames.data(), SIZE_MAX, mono.data()) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_downmix_int16(downmix, nullptr, 0, nullptr) == HYPEE_OK);
  CHECK(hypee_downmix_float(downmix, frames.data(), mono.size(), mono.data()) == HYPEE_OK);
  CHECK(mono.back() == 1e9f);
}

template <class Sample>
void sweep_push(hypee_status (*push)(hypee_detector*, const Sample*, size_t, size_t*),
                const Stream& stream) {
  const Sample sample{};
  size_t taken = 1;
  CHECK(push(nullptr, &sample, 1, &taken) == HYPEE_BAD_ARGUMENT && taken == 0);
  CHECK(push(stream, nullptr, 1, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(push(stream, &sample, HYPEE_MOST_SAMPLES + 1, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(push(stream, &sample, SIZE_MAX, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(push(stream, nullptr, 0, &taken) == HYPEE_OK && taken == 0);
}

void sweep_the_rest(const Stream& stream) {
  hypee_event event;
  hypee_stats stats;
  CHECK(!hypee_poll(nullptr, &event) && !hypee_poll(stream, nullptr) &&
        !hypee_poll(stream, &event));
  CHECK(hypee_flush(nullptr) == HYPEE_BAD_ARGUMENT && hypee_reset(nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_read_stats(nullptr, &stats) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_read_stats(stream, nullptr) == HYPEE_BAD_ARGUMENT);
  CHECK(hypee_flush(stream) == HYPEE_OK && hypee_read_stats(stream, &stats) == HYPEE_OK);
  CHECK(stats.audio_seconds == 0 && stats.macs_saved == 0);
}

}  // namespace

int main(int, char** argv) {
  sweep_loading(argv[1]);
  sweep_images(argv[1]);
  const OpenModel model(argv[1]);
  sweep_queries(model);
  sweep_creation(model);
  sweep_downmix();
  an_unused_setting_is_named(Stream(model));
  const Stream stream(model);
  sweep_choices(stream);
  sweep_push(hypee_push_float, stream);
  sweep_push(hypee_push_int16, stream);
  sweep_the_rest(stream);
  // None of that has changed the detector.
  CHECK(labels_of(stream.hear(read_samples(argv[2]), 320)) == "door_wood_knock speech siren");
}
