#include <algorithm>
#include <map>
#include <vector>

#include "bundle/readers.h"
#include "bundle/require.h"

namespace hypee {
namespace {

using nlohmann::json;
using Names = std::vector<std::string>;
using Parents = std::map<std::string, std::string>;

constexpr std::size_t kDeepestTree = 32;

Parents read_parents(const json& tree) {
  require(tree.is_object() && tree.size() <= kMostLabels, "tree must be a table of at most 8192");
  Parents parents;
  for (const auto& [group, _] : tree.items()) {
    for (const json& child : list_field(tree, group.c_str(), 1, 2 * kMostLabels)) {
      const std::string name = child.get<std::string>();
      require(parents.emplace(name, group).second, "the tree repeats the name '" + name + "'");
    }
  }
  return parents;
}

// The deepest first, so that each comes before its parent.
Names sorted_groups(const json& tree, const Parents& parents) {
  std::multimap<std::size_t, std::string, std::greater<>> by_depth;
  for (const auto& [group, _] : tree.items()) {
    std::size_t depth = 0;
    for (auto link = parents.find(group); link != parents.end();
         link = parents.find(link->second)) {
      require(++depth < kDeepestTree, "the tree has a cycle, or is too deep, at '" + group + "'");
    }
    by_depth.emplace(depth, group);
  }
  Names groups;
  for (const auto& [_, group] : by_depth) groups.push_back(group);
  return groups;
}

}  // namespace

void read_nodes(const Reading& in, const json& manifest) {
  Model& model = in.model;
  Names names = list_field(manifest, "labels", 1, kMostLabels).get<Names>();
  model.labels = static_cast<Size>(names.size());
  if (manifest.contains("enrolled")) {
    for (const json& name : list_field(manifest, "enrolled", 0, kMostEnrolled)) {
      names.push_back(name.get<std::string>());
    }
  }
  model.enrolled = static_cast<Size>(names.size()) - model.labels;
  const json tree = manifest.value("tree", json::object());
  const Parents parents = read_parents(tree);
  for (const std::string& group : sorted_groups(tree, parents)) names.push_back(group);

  std::map<std::string, Size> places;
  for (Size node = 0; node < names.size(); ++node) {
    require(names[node].find('\0') == std::string::npos, "a name holds a null character");
    const bool is_new = places.emplace(names[node], node).second;
    require(is_new || node < model.labels, "the name '" + names[node] + "' is repeated");
  }
  const auto root = static_cast<Size>(names.size());
  names.emplace_back("unknown");
  const Span<Node> nodes = in.image.add(model.nodes, names.size());
  for (Size node = 0; node <= root; ++node) {
    const std::string& name = names[node];
    std::copy(name.begin(), name.end(), in.image.add(nodes[node].name, name.size() + 1).begin());
    const auto link = node == root ? parents.end() : parents.find(name);
    nodes[node].parent = link == parents.end() ? root : places.at(link->second);
  }
}

}  // namespace hypee
