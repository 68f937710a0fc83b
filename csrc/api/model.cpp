#include <initializer_list>

#include "api/handles.h"

namespace hypee::api {

const LoadedHandle* as_loaded(const hypee_model* handle) {
  const bool is_loaded = *reinterpret_cast<const Size*>(handle) == kLoadedMark;
  return is_loaded ? reinterpret_cast<const LoadedHandle*>(handle) : nullptr;
}

const Model& model_of(const hypee_model* handle) {
  const LoadedHandle* loaded = as_loaded(handle);
  return loaded ? *loaded->model : reinterpret_cast<const Image*>(handle)->model;
}

hypee_status fail(hypee_status status, Complaint complaint, hypee_error* error) {
  if (!error) return status;
  const auto goes_on = [](char byte) { return (byte & 0xC0) == 0x80; };  // within a UTF-8 letter
  std::size_t length = 0;
  for (const char* part : {complaint.before, complaint.name, complaint.after}) {
    for (; *part && length + 1 < sizeof error->message; ++part) {
      error->message[length++] = static_cast<unsigned char>(*part) < ' ' ? ' ' : *part;
    }
    if (!*part) continue;
    for (char next = *part; length > 0 && goes_on(next);) next = error->message[--length];
    break;
  }
  error->message[length] = 0;
  return status;
}

}  // namespace hypee::api

using namespace hypee;
using namespace hypee::api;

const char* hypee_status_text(hypee_status status) {
  switch (status) {
    case HYPEE_OK:
      return "no error";
    case HYPEE_BAD_ARGUMENT:
      return "an argument is NULL or out of range";
    case HYPEE_BAD_MODEL:
      return "the model cannot be used";
    case HYPEE_OUT_OF_MEMORY:
      return "there is too little memory";
    case HYPEE_STAGE_FAILED:
      return "a stage of the model failed";
    case HYPEE_POLL_FIRST:
      return "too many events wait to be polled";
  }
  return "no such status";
}

hypee_status hypee_model_from_image(const void* bytes, size_t size, const hypee_model** model,
                                    hypee_error* error) {
  if (model) *model = nullptr;
  if (!bytes || !model || reinterpret_cast<std::uintptr_t>(bytes) % alignof(Image) != 0) {
    return fail(HYPEE_BAD_ARGUMENT, {"the image is NULL or not aligned, or the model is NULL"},
                error);
  }
  const auto refuse = [error](const char* why) { return fail(HYPEE_BAD_MODEL, {why}, error); };
  const auto& image = *static_cast<const Image*>(bytes);
  if (size < sizeof image || size > HYPEE_MOST_BYTES || image.mark != kImageMark) {
    return refuse("not an image from hypee-export --c");
  }
  if (image.layout != kImageLayout) return refuse("it is for another version; export it again");
  if (image.size != size || image.checksum != checksum_of(image))
    return refuse("damaged or cut off");
  if (!image.model.has_layers()) return refuse("it has no int8 layers");
  *model = reinterpret_cast<const hypee_model*>(&image);
  return HYPEE_OK;
}

uint32_t hypee_model_sample_rate(const hypee_model* model) {
  return model ? model_of(model).front_end.sample_rate : 0;
}

size_t hypee_model_exit_count(const hypee_model* model) {
  return model ? model_of(model).exits.size() : 0;
}

size_t hypee_model_name_count(const hypee_model* model) {
  return model ? model_of(model).nodes.size() : 0;
}

const char* hypee_model_name(const hypee_model* model, size_t index) {
  return index < hypee_model_name_count(model) ? model_of(model).nodes[index].name.data() : nullptr;
}
