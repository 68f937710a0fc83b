// A user's choices, checked against a model.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bundle/bundle.h"
#include "listening.h"
#include "python/arrays.h"
#include "python/owned.h"

namespace hypee::python {

class BoundListening {
 public:
  using Names = std::vector<std::string>;
  using Settings = std::vector<std::pair<std::string, double>>;

  BoundListening(const Bundle& bundle, std::optional<Names> labels, Names exclude,
                 Settings thresholds, Settings min_durations, double sensitivity,
                 double max_duration, bool unknown, bool coarse)
      : listening([&](Arena& arena) { return Listening(bundle.model(), arena); }),
        names_{labels.value_or(Names{}), std::move(exclude)},
        settings_{std::move(thresholds), std::move(min_durations)} {
    for (int i = 0; i < 2; ++i) {
      name_views_[i].reserve(1);  // an empty list is not the same as none
      for (const auto& name : names_[i]) name_views_[i].push_back(name.c_str());
      for (const auto& [name, value] : settings_[i])
        setting_views_[i].push_back({name.c_str(), value});
    }
    choices = {labels ? name_views_[0].data() : nullptr,
               names_[0].size(),
               name_views_[1].data(),
               names_[1].size(),
               setting_views_[0].data(),
               settings_[0].size(),
               setting_views_[1].data(),
               settings_[1].size(),
               sensitivity,
               max_duration,
               unknown,
               coarse};
    raise(listening->choose(choices));
  }

  template <class T>
  std::vector<T> column(T Track::* field) const {
    std::vector<T> values;
    for (const Track& track : listening->tracks) values.push_back(track.*field);
    return values;
  }

  Owned<Listening> listening;
  hypee_choices choices;

 private:
  Names names_[2];
  Settings settings_[2];
  std::vector<const char*> name_views_[2];
  std::vector<hypee_setting> setting_views_[2];
};

}  // namespace hypee::python
