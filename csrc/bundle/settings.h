// The names and ranges of settings that come from outside. Each throws std::invalid_argument.
#pragma once

#include <string_view>

#include "decoder_config.h"
#include "front_end.h"

namespace hypee {

Window parse_window(std::string_view name);
Framing parse_framing(std::string_view name);
FloorMode parse_floor_mode(std::string_view name);
Spectrum parse_spectrum(std::string_view name);

void validate(const FrontEndConfig& config);
void validate(const DecoderConfig& config);

}  // namespace hypee
