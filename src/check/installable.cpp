// What pip, uv or PyPI would refuse, and a repair cannot mend.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

constexpr std::size_t kLongestQuote = 100;

class InstallerRules {
 public:
  InstallerRules(const Project& project, Diagnostics& findings)
      : project_(project), name_(WheelName::parse(project.wheel_name)), findings_(findings) {}

  void run() {
    check_file_name();
    if (const auto text = read("WHEEL")) check_wheel_file(*text);
    if (const auto text = read("METADATA")) check_metadata(*text);
    check_members();
    check_entry_points();
  }

 private:
  void check_file_name() {
    const std::string name = project_.wheel_name;
    if (!name_.variant.empty()) {
      findings_.push_back({codes::bad_file_name.as(Severity::warning), name,
                           fmt::format("pip refuses the variant label in {}", name),
                           "leave it out, and tell builds apart with `--local-version`"});
    }
    if (name_.is_well_formed && name == name_.tidy_name) return;
    findings_.push_back(
        {codes::bad_file_name, name, fmt::format("installers refuse the file name {}", name),
         name_.is_well_formed
             ? "rename it to " + name_.tidy_name
             : "name it NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl, with a PEP 440 "
               "version and a build tag that starts with a digit"});
  }

  void bad_metadata(Code code, std::string_view file, std::string_view what) {
    const std::string path = in_folder(project_.dist_info, file);
    findings_.push_back(
        {code, path, fmt::format("{} {}", path, what),
         "build the wheel again, and do not rename it or edit its .dist-info by hand"});
  }

  std::optional<std::string> read(std::string_view file) {
    const Member* const member = project_.find_in_dist_info(file);
    if (member == nullptr || name_of(member->path) != file) {
      bad_metadata(codes::bad_metadata, file, "is missing, so nothing installs this wheel");
      return std::nullopt;
    }
    std::string text = member->text();
    if (!is_utf8(text)) bad_metadata(codes::bad_metadata, file, "is not UTF-8");
    if (without_bom(text) != text)
      bad_metadata(codes::bad_metadata, file, "starts with a BOM, which hides its first field");
    return text;
  }

  void check_wheel_file(std::string_view text) {
    const auto version = first_header(text, "Wheel-Version");
    if (!version || !ProjectVersion::parse(*version) ||
        (*version != "1" && !version->starts_with("1."))) {
      bad_metadata(codes::bad_metadata, "WHEEL",
                   "has no Wheel-Version of 1.x, so nothing installs this wheel");
    }
    Tags tags;
    for_each_header(text, "Tag", [&](std::string_view tag) { tags.add(tag); });
    const auto as_sets = [](const Tags& all) {
      const auto set = [](const Strings& items) { return std::set(items.begin(), items.end()); };
      return std::array{set(all.pythons), set(all.abis), set(all.platforms)};
    };
    if (name_.is_well_formed && as_sets(tags) != as_sets(name_.tags)) {
      bad_metadata(codes::bad_metadata.as(Severity::warning), "WHEEL",
                   "has other tags than the file name; `pip check` goes by WHEEL");
    }
  }

  void check_metadata(std::string_view text) {
    if (!Version::find_in(first_header(text, "Metadata-Version").value_or(""))) {
      bad_metadata(codes::bad_metadata, "METADATA", "has no Metadata-Version");
    }
    check_identity("METADATA", first_header(text, "Name").value_or(""),
                   first_header(text, "Version").value_or(""));
    const std::string_view stem = stem_of(project_.dist_info);
    const std::size_t dash = std::min(stem.rfind('-'), stem.size());
    check_identity("", stem.substr(0, dash), trim(stem.substr(dash), "-"));
    if (!project_.dist_info.ends_with(".dist-info"))
      bad_metadata(codes::bad_metadata, "", "must end in .dist-info, in lower case");

    const std::string pythons =
        first_header(text, "Requires-Python").value_or("").substr(0, kLongestQuote);
    if (!VersionRange::parse(first_header(text, "Requires-Python").value_or(""))) {
      bad_metadata(
          codes::bad_metadata.as(Severity::warning), "METADATA",
          "has an invalid Requires-Python, which pip ignores and uv may refuse: " + pythons);
    } else if (!pythons.empty() && !project_.installers.oldest_python() &&
               !name_.tags.python_versions().empty()) {
      bad_metadata(codes::bad_metadata, "METADATA",
                   "requires a Python that the file name's tag excludes: " + pythons);
    }
    bool reported = false;
    for_each_header(text, "Requires-Dist", [&](std::string_view requirement) {
      if (reported || Requirement::parse(requirement)) return;
      reported = true;
      bad_metadata(
          codes::bad_metadata, "METADATA",
          fmt::format("has an invalid requirement: {}", requirement.substr(0, kLongestQuote)));
    });
  }

  void check_entry_points() {
    const std::string text = project_.read_in_dist_info("entry_points.txt");
    bool is_script = false;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = trim(take_line(rest));
      if (line.starts_with('[')) is_script = line == "[console_scripts]" || line == "[gui_scripts]";
      const std::size_t equals = line.starts_with('#') ? std::string_view::npos : line.find('=');
      if (is_script && equals != std::string_view::npos &&
          split(line.substr(equals + 1), ": \t").size() < 2)
        return bad_metadata(
            codes::bad_metadata, "entry_points.txt",
            fmt::format("has a script with no function: {}", line.substr(0, kLongestQuote)));
    }
  }

  void check_identity(std::string_view file, std::string_view project, std::string_view version) {
    // A local version may be added to the file name alone.
    const auto stated = ProjectVersion::parse(version);
    const bool version_fits =
        stated &&
        (stated == ProjectVersion::parse(name_.version) ||
         stated == ProjectVersion::parse(name_.version.substr(0, name_.version.find('+'))));
    if (!name_.is_well_formed ||
        (version_fits && canonical_name(project) == canonical_name(name_.distribution)))
      return;
    bad_metadata(
        codes::bad_metadata, file,
        fmt::format("says \"{} {}\", and the file name \"{} {}\"", project.substr(0, kLongestQuote),
                    version.substr(0, kLongestQuote), name_.distribution, name_.version));
  }

  [[nodiscard]] std::string_view fault_of_member(std::string_view name) const {
    const auto is_forbidden = [](char c) {
      return (c >= 0 && c < ' ') || c == 0x7f || has(std::string_view("<>\"|?*"), c);
    };
    if (std::ranges::any_of(name, is_forbidden))
      return "has a character that Windows or PyPI forbids";
    const std::string_view top = name.substr(0, name.find('/'));
    if (top.size() < name.size() && top.ends_with(".data")) {
      const Strings schemes = {"/purelib/", "/platlib/", "/headers/", "/scripts/", "/data/"};
      const auto is_in = [&](const std::string& scheme) {
        return name.substr(top.size()).starts_with(scheme);
      };
      if (std::ranges::none_of(schemes, is_in))
        return "is in none of the five folders that .data may have";
      if (is_in("/scripts/") && std::ranges::count(name, '/') > 2)
        return "is in a folder below scripts, which uv refuses";
    }
    if (!project_.starting_with(std::string(name) + '/').empty())
      return "is both a file and a folder";
    return {};
  }

  void check_members() {
    std::map<std::string_view, Strings> by_fault;
    for (const auto& [key, member] : project_.members) {
      if (const auto fault = fault_of_member(member->path); !fault.empty())
        by_fault[fault].push_back(member->path);
    }
    for (const auto& [fault, names] : by_fault) {
      findings_.push_back(
          {codes::bad_member_name, names.front(),
           fmt::format("{} {}, so the wheel cannot be installed", abridge(names), fault),
           "rename or remove it, and build the wheel again"});
    }
  }

  const Project& project_;
  WheelName name_;
  Diagnostics& findings_;
};

}  // namespace

Diagnostics check_installable(const Graph& graph) {
  Diagnostics findings;
  const Project& project = *graph.project;
  if (project.wheel) InstallerRules(project, findings).run();
  for (const Tree::Gap& gap : project.gaps) {
    findings.push_back({codes::unread_path.error_if(gap.hides_files), gap.path,
                        fmt::format("{} was not looked into: {}", gap.path, gap.reason),
                        gap.hides_files ? "make it readable, and run again"
                                        : "remove the link if it is of no use"});
  }
  return findings;
}

}  // namespace wheelrepair
