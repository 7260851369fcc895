#include <chrono>

#include "base/codes.hpp"
#include "base/error.hpp"
#include "plan/draft.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

std::optional<DosTime> source_date(const std::string& value, Diagnostics& remarks) {
  const std::string_view text = trim(value, " \"");
  if (text.empty()) return std::nullopt;
  const bool negative = text.starts_with('-');
  const auto number = parse_number(text.substr(negative ? 1 : 0));
  if (!number) fail("SOURCE_DATE_EPOCH is not a whole number of seconds: {}", value);
  constexpr std::uint64_t kFirst = 315532800;  // 1980
  constexpr std::uint64_t kLast = 4354819198;  // 2107
  const std::uint64_t seconds = negative ? kFirst : std::clamp(*number, kFirst, kLast);
  if (negative || seconds != *number) {
    remarks.push_back({codes::source_date_clamped, "",
                       fmt::format("SOURCE_DATE_EPOCH is outside the years 1980 to 2107 that a "
                                   "zip file can hold; {} is used",
                                   seconds)});
  }
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(seconds / 86400))};
  const auto year = static_cast<unsigned>(static_cast<int>(day.year()) - 1980);
  const std::uint64_t in_day = seconds % 86400;
  return DosTime{
      static_cast<std::uint16_t>(((in_day / 3600) << 11) | ((in_day / 60 % 60) << 5) |
                                 (in_day % 60 / 2)),
      static_cast<std::uint16_t>((year << 9) | (unsigned{day.month()} << 5) | unsigned{day.day()})};
}

/// The input's order, then the new files; .dist-info last. RECORD and its signatures are left out.
void list_wheel(const Inventory& inventory, const std::set<std::size_t>& dropped, Output& output,
                Diagnostics& remarks) {
  std::vector<Output::Item>& items = output.items;
  for (std::size_t i = 0; i < inventory.members.size(); ++i) items.push_back({i, std::nullopt});
  for (std::size_t i = 0; i < output.writes.size(); ++i) {
    const auto replaced = inventory.find(output.writes[i].member);
    (replaced ? items[*replaced] : items.emplace_back()).write = i;
  }
  const auto record = inventory.find_in_dist_info("RECORD");
  std::erase_if(items, [&](const Output::Item& item) {
    if (!item.member) return false;
    if (!is_record_signature(inventory, *item.member))
      return item.member == record || (!item.write && dropped.contains(*item.member));
    const std::string& name = inventory.members[*item.member].name;
    remarks.push_back({codes::record_signature_dropped, name,
                       name + " signs the old RECORD, and is dropped",
                       "sign the repaired wheel again"});
    return true;
  });
  const std::string dist_info = inventory.dist_info + '/';
  std::ranges::stable_partition(items, [&](const Output::Item& item) {
    return !output.name_of(item, inventory).starts_with(dist_info);
  });
}

void relabel(const Analysis& analysis, Output& output) {
  for (Write& write : output.writes) write.member = relabelled_path(analysis, write.member);
  for (Output::Item& item : output.items) {
    const std::string& name = output.name_of(item, analysis.inventory);
    if (std::string path = relabelled_path(analysis, name); path != name)
      item.moved_to = std::move(path);
  }
}

/// New files go first: until the others follow, they change nothing that worked.
void list_folder_changes(const Inventory& inventory, Output& output) {
  for (std::size_t i = 0; i < output.writes.size(); ++i) {
    inventory.require_own(output.writes[i].member);
    output.items.push_back({inventory.find(output.writes[i].member), i});
  }
  std::ranges::stable_partition(output.items,
                                [](const Output::Item& item) { return !item.member; });
}

/// The rows of an installed RECORD that the repair leaves true.
std::string rows_that_stay(const std::string& record, const Output& output) {
  std::set<std::string> written;
  for (const Write& write : output.writes) written.insert(lower(write.member));
  std::string rows;
  for_each_row(without_bom(record), [&](const RecordRow& row) {
    if (!written.contains(lower(replace_all(row.path, "\\", "/")))) rows += format_row(row);
  });
  return rows;
}

/// A row for each item but the last, which is the RECORD itself.
Summary summarise_items(const Inventory& inventory, std::string before, std::string after) {
  return [&inventory, before = std::move(before), after = std::move(after)](
             const Output& whole, std::span<const Digest> digests) {
    std::string rows = before;
    for (const Output::Item& item : std::span(whole.items).first(whole.items.size() - 1)) {
      const Member& member = inventory.members[item.member.value_or(0)];
      const Digest digest = item.write ? digests[*item.write] : Digest{member.sha256, member.size};
      rows += format_row(RecordRow::of(whole.name_of(item, inventory), digest.sha256, digest.size));
    }
    return rows + after;
  };
}

void update_installed_record(const Inventory& inventory, Output& output) {
  const auto old = inventory.find_in_dist_info("RECORD");
  if (!old) return;
  const std::string staying = rows_that_stay(inventory.read_text(*old), output);
  output.items.push_back({old, output.writes.size()});
  output.writes.push_back({inventory.members[*old].name, summarise_items(inventory, staying, "")});
}

/// A wheel has no empty folders, and Python fails to register or list one that is not there.
void keep_emptied_folders(Draft& draft) {
  const Analysis& analysis = draft.analysis;
  std::set<MemberPath> used;
  if (analysis.layout.own_folder) used.insert(analysis.layout.folder);
  for (const python::Action& action : analysis.own_code.actions) {
    if (action.kind == python::Action::Kind::registers) used.insert(action.path);
    if (action.is_listed) used.insert(folder_of(action.path));
  }
  if (used.empty() || draft.dropped.empty()) return;
  std::map<MemberPath, std::string> emptied;
  for (const std::size_t member : draft.dropped) {
    const std::string& name = analysis.inventory.members[member].name;
    if (used.contains(site_folder(name))) emptied.emplace(site_folder(name), folder_of(name));
  }
  const auto fill = [&](std::string_view member) {
    for (auto folder = site_folder(member); !folder.empty() && !emptied.empty();
         folder = folder_of(folder))
      emptied.erase(folder);
  };
  for (const auto& [name, member] : analysis.inventory.by_name) {
    if (!draft.dropped.contains(member)) fill(name);
  }
  for (const Write& write : draft.writes) fill(write.member);
  for (const auto& [key, folder] : emptied) {
    const std::string name = in_folder(folder, ".keep");
    const auto is_it = [&](std::size_t member) {
      return analysis.inventory.members[member].name == name;
    };
    const auto old = std::ranges::find_if(draft.dropped, is_it);
    old != draft.dropped.end() ? void(draft.dropped.erase(old))
                               : draft.writes.push_back({name, std::string()});
  }
}

}  // namespace

void plan_record(const Inventory& inventory, std::string_view dist_info, Output& output) {
  const std::string name = in_folder(dist_info, "RECORD");
  output.items.push_back({inventory.find(name), output.writes.size()});
  output.writes.push_back({name, summarise_items(inventory, "", format_row({name, "", ""}))});
}

void plan_output(Draft& draft, const Strings& requirements) {
  const Inventory& inventory = draft.analysis.inventory;
  draft.dropped.insert(inventory.dropped.begin(), inventory.dropped.end());
  plan_metadata(draft, requirements);
  keep_emptied_folders(draft);
  Diagnostics remarks;
  Output output{std::move(draft.writes)};
  bool changes =
      !output.writes.empty() || !draft.dropped.empty() || draft.analysis.versions.own.changes();
  if (inventory.wheel != nullptr) {
    output.date = source_date(draft.settings.source_date, remarks);
    if (const Strings& faults = inventory.wheel->structure_faults(); !faults.empty()) {
      remarks.push_back({codes::zip_rewritten,
                         "",
                         "installers or PyPI would refuse the zip's structure, so it is rewritten",
                         "",
                         {},
                         faults});
      changes = true;
    }
    if (!draft.analysis.record.is_true()) {
      remarks.push_back({codes::record_rewritten, "RECORD",
                         "RECORD did not match the wheel's contents, and is rewritten"});
      changes = true;
    }
  }
  if (changes && inventory.wheel != nullptr) {
    list_wheel(inventory, draft.dropped, output, remarks);
    relabel(draft.analysis, output);
    plan_record(inventory, relabelled_path(draft.analysis, inventory.dist_info), output);
  } else if (changes) {
    list_folder_changes(inventory, output);
    update_installed_record(inventory, output);
  }
  if (changes) draft.plan.outputs.push_back(std::move(output));
  draft.plan.remarks.insert(draft.plan.remarks.begin(), remarks.begin(), remarks.end());
}

}  // namespace wheelrepair
