#include "report/gpu_report.hpp"

#include <fmt/format.h>

#include "report/json_document.hpp"

namespace wheelrepair {
namespace {

/// `value_of` takes a column's index.
template <typename Function>
Json by_capability(const std::vector<ServedCard>& columns, const Function& value_of) {
  Json object = Json::object();
  for (std::size_t i = 0; i < columns.size(); ++i)
    object[columns[i].capability.text()] = value_of(i);
  return object;
}

Json whole_wheel_json(const std::vector<ServedCard>& columns, const OldestDriver& driver) {
  const auto support = [&](std::size_t i) { return to_string(columns[i].support); };
  const auto back_ends = [&](std::size_t i) { return columns[i].served_by; };
  return {{"support", by_capability(columns, support)},
          {"served_by", by_capability(columns, back_ends)},
          {"oldest_driver", text_or_null(driver.version)}};
}

Json gpu_row_json(const GpuTable& table, const GpuTable::Row& row) {
  const auto support = [&](std::size_t i) { return to_string(row.verdicts[i].support); };
  const auto serving = [&](std::size_t i) { return row.verdicts[i].serving; };
  return {{"name", row.file->label},
          {"targets", target_names(row.file->binary->gpu)},
          {"complete", !row.file->binary->gpu.incomplete},
          {"support", by_capability(table.columns, support)},
          {"rule", row.rule == GpuRule::most_containers ? "most" : "any"},
          {"containers", row.verdicts.front().containers},
          {"serving", by_capability(table.columns, serving)}};
}

bool is_listed_card(const ServedCard& card) {
  return card.is_of_interest && card.support != GpuSupport::none;
}

std::string_view caveat_of(const ServedCard& card) {
  if (card.support == GpuSupport::ptx) return " (through PTX)";
  return card.support == GpuSupport::unknown ? " (unknown)" : "";
}

std::string driver_text(const std::vector<ServedCard>& cards, const OldestDriver& driver) {
  if (driver.version.empty() || !driver.release) return "";
  std::string text = fmt::format("{}, for {}", driver.version, driver.release->text());
  if (std::ranges::any_of(cards, [](const ServedCard& card) {
        return card.is_of_interest && card.support == GpuSupport::ptx;
      })) {
    text += "; PTX needs one as new as the toolkit";
  }
  return text;
}

/// Several lines if need be.
void add_card_names(Page& page, const Strings& names) {
  constexpr std::size_t kWidth = 80;
  std::size_t column = 0;
  for (const std::string& name : names) {
    const bool is_first = &name == &names.front();
    page.add(is_first ? ":" : ",");
    column += name.size() + 2;
    if (!is_first && column > kWidth) {
      page.line().add("      ");
      column = name.size() + 2;
    }
    page.add(" " + name);
  }
}

void print_served_cards(Page& page, const std::vector<ServedCard>& cards,
                        const OldestDriver& driver) {
  const bool serves_any = std::ranges::any_of(cards, is_listed_card);
  page.line().line(
      serves_any ? "Cards that the whole wheel runs on" : "The whole wheel runs on no card",
      Style::bold);
  for (const ServedCard& card : cards) {
    if (!is_listed_card(card)) continue;
    add_card_names(page.add("  " + card.capability.text()), card.names);
    page.line(caveat_of(card), card.support == GpuSupport::unknown ? Style::yellow : Style::dim);
  }
  if (!serves_any) return;
  const std::string text = driver_text(cards, driver);
  page.add("Oldest driver: ", Style::bold)
      .line(text.empty() ? "unknown, as nothing tells which toolkit built the wheel" : text);
}

/// `cell_of` takes a column's index.
template <typename Function>
void print_gpu_row(Page& page, const GpuTable& table, std::string_view title, std::size_t width,
                   Style style, const Function& cell_of) {
  page.add(fmt::format("  {:<{}}", title, width), style);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (table.columns[i].is_of_interest) page.add(fmt::format(" {:>4}", cell_of(i)), style);
  }
  page.line();
}

const std::string& title_of_row(const GpuTable& table, const GpuTable::Row& row) {
  const auto is_namesake = [&](const GpuTable::Row& other) {
    return other.file->name == row.file->name;
  };
  return std::ranges::count_if(table.rows, is_namesake) > 1 ? row.file->label : row.file->name;
}

std::string counts_title(const GpuTable::Row& row) {
  const std::size_t containers = row.verdicts.front().containers;
  return row.rule == GpuRule::most_containers && containers > 1
             ? fmt::format("  of {} kernel files", containers)
             : "";
}

}  // namespace

Strings gpu_requirements(const GpuSummary& summary) {
  if (summary.cards.empty()) return {};
  Strings lines;
  for (const ServedCard& card : summary.cards) {
    if (!is_listed_card(card)) continue;
    lines.push_back(fmt::format("Compute capability {}{}{}{}", card.capability.text(),
                                caveat_of(card), card.names.empty() ? "" : ": ",
                                join(card.names, ", ")));
  }
  if (lines.empty()) return {"It runs on no card"};
  const std::string driver = driver_text(summary.cards, summary.driver);
  if (!driver.empty()) lines.push_back("Oldest driver: " + driver);
  std::map<std::string, Strings> by_last_driver;
  for (const ServedCard& card : summary.cards) {
    if (is_listed_card(card) && !card.last_driver.empty())
      by_last_driver[card.last_driver].push_back(card.capability.text());
  }
  for (const auto& [last, cards] : by_last_driver)
    lines.push_back(fmt::format("Last driver for {}: {}", join(cards, ", "), last));
  return lines;
}

void print_gpu_table(Page& page, const GpuTable& table) {
  if (table.rows.empty()) return;
  std::size_t width = 0;
  for (const GpuTable::Row& row : table.rows)
    width = std::max({width, title_of_row(table, row).size(), counts_title(row).size()});
  page.line().line("GPU code by compute capability", Style::bold);
  print_gpu_row(page, table, "", width, Style::plain,
                [&](std::size_t i) { return table.columns[i].capability.text(); });
  for (const GpuTable::Row& row : table.rows) {
    print_gpu_row(page, table, title_of_row(table, row), width, Style::plain, [&](std::size_t i) {
      constexpr std::array<std::string_view, 4> kCells = {"-", "?", "ptx", "yes"};
      return kCells.at(static_cast<std::size_t>(row.verdicts[i].support));
    });
    if (counts_title(row).empty()) continue;
    print_gpu_row(page, table, counts_title(row), width, Style::dim,
                  [&](std::size_t i) { return row.verdicts[i].serving; });
  }
  page.line("  yes: compiled for it; ptx: the driver compiles it; ?: unknown", Style::dim);
  print_served_cards(page, table.columns, table.driver);
}

void print_gpu_answers(Page& page, const GpuSummary& summary) {
  for (const ServedCard& card : summary.answers) {
    page.add(fmt::format("GPU {}: ", describe(card)), Style::bold);
    if (summary.cards.empty()) {
      page.add("not used", Style::yellow).line(", as the wheel has no GPU code");
    } else if (card.support == GpuSupport::none) {
      page.add("not supported", Style::red).line(" by " + abridge(card.held_back_by));
    } else if (card.support == GpuSupport::unknown) {
      page.add("unknown", Style::yellow).line(" for " + abridge(card.held_back_by));
    } else {
      page.add("supported", Style::green)
          .add(card.support == GpuSupport::ptx ? " through PTX" : "");
      page.line(card.served_by.empty() ? "" : ", by " + abridge(card.served_by));
    }
  }
}

void print_gpu_summary(Page& page, const GpuSummary& summary, int verbosity) {
  if (summary.cards.empty()) return;
  if (verbosity > 0) return print_served_cards(page, summary.cards, summary.driver);
  Strings cards;
  for (const ServedCard& card : summary.cards) {
    if (!is_listed_card(card)) continue;
    const bool is_first = cards.empty() && !card.names.empty() && card.support == GpuSupport::cubin;
    cards.push_back(card.capability.text() +
                    (is_first ? " (" + card.names[0] + ")" : std::string(caveat_of(card))));
  }
  page.add("Cards: ", Style::bold)
      .add(cards.empty() ? "none runs the whole wheel" : join(cards, ", "));
  const bool has_driver = !cards.empty() && !summary.driver.version.empty();
  page.line(has_driver ? fmt::format("; driver {} or later", summary.driver.version) : "");
}

void set_gpu_table(JsonReport& report, const GpuTable& table) {
  Json json = {{"binaries", array_of(table.rows, [&](const GpuTable::Row& row) {
                  return gpu_row_json(table, row);
                })}};
  json.update(whole_wheel_json(table.columns, table.driver));
  report.document().result()["gpu"] = std::move(json);
}

Json gpu_json(const GpuSummary& summary) {
  return whole_wheel_json(summary.cards, summary.driver);
}

void set_gpu_summary(JsonReport& report, const GpuSummary& summary) {
  report.document().result()["gpu"] = gpu_json(summary);
}

}  // namespace wheelrepair
