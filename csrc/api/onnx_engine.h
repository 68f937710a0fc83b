// A bundle's ONNX graphs on ONNX Runtime. Only a library that was built with it has the code.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/handles.h"

namespace hypee::api {

// Takes a graph for each stage. The model must outlive the engine. Throws std::exception.
std::shared_ptr<const GraphEngine> open_graphs(const Model& model, std::vector<std::string> graphs);

}  // namespace hypee::api
