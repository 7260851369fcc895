#include "report/size_report.hpp"

#include <fmt/format.h>

#include "report/json_document.hpp"

namespace wheelrepair {
namespace {

void print_shares(Page& page, std::string_view heading, const std::vector<Share>& shares,
                  std::uint64_t total) {
  if (!shares.empty()) page.line().line(heading, Style::bold);
  for (const Share& share : shares) {
    page.add(fmt::format("  {:>9} {:>3}%  {}", format_size(share.packed),
                         (share.packed * 100 + total / 2) / total, share.name));
    page.line(fmt::format(" ({}{})", count_of(share.files, "file"), share.remark), Style::dim);
  }
}

Json share_json(const Share& share) {
  return {{"name", text_or_null(share.name)},
          {"files", share.files},
          {"size", share.size},
          {"packed", share.packed}};
}

}  // namespace

void print_size(Page& page, const std::string& target, const SizeReport& report) {
  const Share& total = report.total;
  page.add(target, Style::bold)
      .line(fmt::format(": about {} once repaired ({}, {} unpacked)", format_size(total.packed),
                        count_of(total.files, "file"), format_size(total.size)));
  print_shares(page, "By kind of file", report.kinds, total.packed);
  print_shares(page, "Binaries by family", report.families, total.packed);
  print_shares(page, "What each option would save", report.savings, total.packed);
}

void set_size(JsonReport& json, const SizeReport& report) {
  json.document().result()["size"] = {{"total", share_json(report.total)},
                                      {"kinds", array_of(report.kinds, share_json)},
                                      {"families", array_of(report.families, share_json)},
                                      {"savings", array_of(report.savings, share_json)}};
}

void print_split(Page& page, const std::vector<SplitPart>& parts, int verbosity) {
  page.line().line(parts.size() > 1 ? "It would be split into" : "It would not be split",
                   Style::bold);
  for (const SplitPart& part : parts) {
    page.add(fmt::format("  {} ({})", part.name, format_size(part.size)));
    page.line(part.dlls.empty()
                  ? ""
                  : ": " + (verbosity > 0 ? join(part.dlls, ", ") : abridge(part.dlls)));
  }
}

void set_split(JsonReport& json, const std::vector<SplitPart>& parts) {
  json.document().result()["split"] = array_of(parts, [](const SplitPart& part) -> Json {
    return {{"name", part.name}, {"size", part.size}, {"dlls", part.dlls}};
  });
}

void print_savings(Page& page, const Repaired& repaired, int verbosity) {
  const Savings& savings = repaired.savings;
  const auto list = [&](const Strings& names) {
    return verbosity > 0 ? join(names, ", ") : abridge(names);
  };
  if (!savings.dropped.empty()) {
    page.add("Dropped ", Style::green)
        .line(fmt::format("{} ({} packed): {}", count_of(savings.dropped.size(), "file"),
                          format_size(savings.packed_bytes), list(savings.dropped)));
  }
  for (const auto& [project, dlls] : savings.left)
    page.add("Left to ", Style::green).line(fmt::format("{}: {}", project, list(dlls)));
  for (const Path& wheel : repaired.result.companions) {
    page.add("Wrote ", Style::green)
        .line(fmt::format("{} ({}), a companion wheel", to_text(wheel),
                          format_size(file_info(wheel).value_or(FileInfo()).size)));
  }
}

void set_savings(JsonReport& json, const Repaired& repaired) {
  Json& result = json.document().result();
  result["dropped"] = repaired.savings.dropped;
  result["companions"] =
      array_of(repaired.result.companions, [](const Path& wheel) { return Json(to_text(wheel)); });
}

}  // namespace wheelrepair
