// A bundle's ONNX graphs on ONNX Runtime. Only a library that was built with it has the code.
#pragma once

#include <memory>
#include <string_view>

#include "api/handles.h"

namespace hypee::api {

// The model must outlive the engine, and the bundle's bytes need not. Throws std::exception.
std::shared_ptr<const GraphEngine> open_graphs(const Model& model, std::string_view bundle);

}  // namespace hypee::api
