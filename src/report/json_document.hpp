// What the files that fill a JsonReport share.
#pragma once

#include <nlohmann/json.hpp>

#include "report/json.hpp"
#include "run/doctor.hpp"

namespace wheelrepair {

using Json = nlohmann::ordered_json;

struct JsonReport::Document {
  Json root;

  Json& result() { return root["results"].back(); }
};

// The parts that more than one command has.
Json findings_json(const Diagnostics& findings);
Json needs_json(const Needs& needs);
Json gpu_json(const GpuSummary& summary);
Json machine_json(const std::optional<Machine>& machine);
Json attempts_json(const std::vector<LoadAttempt>& attempts);

inline Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

template <typename Range, typename Convert>
Json array_of(const Range& range, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : range) array.push_back(convert(item));
  return array;
}

}  // namespace wheelrepair
