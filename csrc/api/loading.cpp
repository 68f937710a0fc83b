// The part of the C interface that needs a heap and exceptions.
#include <filesystem>
#include <fstream>
#include <string>

#include "api/onnx_engine.h"
#include "bundle/bundle.h"
#include "bundle/require.h"

using namespace hypee;
using namespace hypee::api;

namespace {

constexpr std::size_t kFirstLook = 16;  // bytes

struct LoadedModel {
  template <class Bytes>
  explicit LoadedModel(Bytes bytes) : bundle(bytes) {
    std::string().swap(bundle.manifest);
#ifdef HYPEE_HAS_ONNXRUNTIME
    std::vector<std::string> graphs;
    for (const Exit& exit : bundle.model().exits) {
      graphs.emplace_back(bytes, exit.graph.offset, exit.graph.size);
    }
    Bytes().swap(bytes);  // loading the graphs is the peak of memory
    if (!bundle.model().has_layers()) engine = open_graphs(bundle.model(), std::move(graphs));
#endif
    require(engine || bundle.model().has_layers(),
            "it has ONNX graphs, and this library was built without ONNX Runtime; use the wearable "
            "model, or one from hypee-export --int8");
    handle = {kLoadedMark, &bundle.model(), engine.get(), this};
  }

  Bundle bundle;
  std::shared_ptr<const GraphEngine> engine;
  LoadedHandle handle;
};

std::string read_file(const char* name) {
  const auto path = std::filesystem::u8path(name);
  std::error_code trouble;
  const std::uintmax_t size = std::filesystem::file_size(path, trouble);
  require(!trouble, trouble.message());
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "it cannot be opened");
  std::string bytes(kFirstLook, 0);
  file.read(bytes.data(), kFirstLook);
  header_end({bytes.data(), static_cast<std::size_t>(file.gcount())}, size);
  bytes.resize(static_cast<std::size_t>(size));
  file.clear();
  require(!!file.seekg(0).read(bytes.data(), static_cast<std::streamsize>(size)),
          "it cannot be read");
  return bytes;
}

// `source` says in messages where the bytes come from.
template <class GetBytes>
hypee_status load(const char* source, GetBytes bytes, const hypee_model** model,
                  hypee_error* error) {
  if (model) *model = nullptr;
  if (!source || !model)
    return fail(HYPEE_BAD_ARGUMENT, {"the bundle or the model is NULL"}, error);
  try {
    *model = reinterpret_cast<const hypee_model*>(&(new LoadedModel(bytes()))->handle);
    return HYPEE_OK;
  } catch (const std::bad_alloc&) {
    return fail(HYPEE_OUT_OF_MEMORY, {source, ": there is too little memory to load it"}, error);
  } catch (const std::exception& trouble) {
    return fail(HYPEE_BAD_MODEL, {source, ": ", trouble.what()}, error);
  } catch (...) {
    return fail(HYPEE_BAD_MODEL, {source, ": it cannot be loaded"}, error);
  }
}

}  // namespace

hypee_status hypee_model_open(const char* path, const hypee_model** model, hypee_error* error) {
  return load(path, [=] { return read_file(path); }, model, error);
}

hypee_status hypee_model_read(const void* bytes, size_t size, const hypee_model** model,
                              hypee_error* error) {
  const auto view = [=] {
    return std::string_view(static_cast<const char*>(bytes), std::min(size, HYPEE_MOST_BYTES + 1));
  };
  return load(bytes ? "the bundle" : nullptr, view, model, error);
}

void hypee_model_close(const hypee_model* model) {
  if (model && as_loaded(model)) delete static_cast<LoadedModel*>(as_loaded(model)->owner);
}
