#pragma once

namespace hypee {

// Why something was refused, in a core that has no exceptions. Its parts read well in a row.
struct Complaint {
  const char *before = nullptr, *name = "", *after = "";

  explicit operator bool() const { return before; }
};

}  // namespace hypee
