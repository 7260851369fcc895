#include "report/package_index.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace wheelrepair {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListedWheel, file, url, size, sha256, metadata_sha256,
                                   requires_python, is_companion, windows, windows_build,
                                   further_needs, gpu_needs, excluded, required, licenses,
                                   requirements)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WheelSet, name, files)

namespace {

constexpr int kIndexFormat = 2;

constexpr std::string_view kHtmlPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="wheelrepair">
{}
<title>{}</title>
</head>
<body>
{}</body>
</html>
)";

constexpr std::string_view kForInstallers =
    R"(<meta name="pypi:repository-version" content="1.0">)";

constexpr std::string_view kForPeople = R"(<meta name="viewport" content="width=device-width">
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #8886; }
code, pre { font-size: 0.85rem; }
pre { padding: 0.75rem; background: #8882; white-space: pre-wrap; user-select: all; }
table { border-collapse: collapse; }
td { padding: 0.25rem 1rem 0.25rem 0; border-bottom: 1px solid #8884; vertical-align: top; }
td:nth-child(2) { white-space: nowrap; text-align: right; }
tr:first-child { font-weight: bold; }
@media (max-width: 40rem) {
  tr { display: block; padding: 0.25rem 0; border-bottom: 1px solid #8884; }
  td, td:nth-child(2) { display: block; padding: 0; border: 0; text-align: left; }
  tr:first-child { display: none; }
}
ul { padding-left: 1.25rem; }
.sub { margin-left: 1rem; list-style: circle; }
</style>)";

constexpr std::string_view kFillInAddress = R"(<script>
for (const command of document.querySelectorAll("pre"))
  command.textContent = command.textContent.replace("{}", () => new URL(".", location));
</script>
)";

constexpr std::string_view kStamp = "Written by wheelrepair; its hash without this line: ";

/// git may change a page's line ends.
std::string hash_of_page(std::string_view text) {
  MemorySource bytes(replace_all(text, "\r", ""));
  return to_hex(digest_of(bytes)).substr(0, 16);
}

std::string stamped(const std::string& text, std::string_view start, std::string_view end) {
  return fmt::format("{}{}{}{}{}\n", text, start, kStamp, hash_of_page(text), end);
}

std::string html_page(std::string_view head, std::string_view title, const std::string& body) {
  return stamped(fmt::format(kHtmlPage, head, escape_html(printable(title)), body), "<!-- ",
                 " -->");
}

std::string constraints_path(const WheelSet& release) {
  return fmt::format("constraints/{}.txt", release.name);
}

/// On a project's page, which lies two folders below the top. It lacks `data-dist-info-metadata`,
/// with which pip 22.3 to 23.1 refuse a project whose name is not in its normal form.
std::string anchor_for(const ListedWheel& wheel) {
  const std::string url = contains(wheel.url, "://") ? wheel.url : "../../" + wheel.url;
  const std::string python =
      VersionRange::parse(wheel.requires_python) && !wheel.requires_python.empty()
          ? fmt::format(R"( data-requires-python="{}")", escape_html(wheel.requires_python))
          : "";
  return fmt::format(R"(<a href="{0}#sha256={1}"{2} data-core-metadata="sha256={3}">{4}</a><br>)"
                     "\n",
                     escape_html(url), escape_html(wheel.sha256), python,
                     escape_html(wheel.metadata_sha256), escape_html(wheel.file));
}

}  // namespace

std::string percent_encoded(std::string_view path) {
  std::string url;
  for (const char c : path)
    url += is_word_char(c) || has(std::string_view("-./~"), c)
               ? std::string(1, c)
               : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return url;
}

std::string percent_decoded(std::string_view url) {
  std::string path;
  for (std::size_t i = 0; i < url.size(); ++i) {
    const std::string digits(url[i] == '%' ? url.substr(i + 1, 2) : "");
    path += digits.empty() ? url[i] : static_cast<char>(std::strtoul(digits.c_str(), nullptr, 16));
    i += digits.size();
  }
  return path;
}

bool is_own_page(std::string_view text) {
  if (const std::size_t stamp = text.rfind(kStamp); stamp != std::string_view::npos) {
    const std::string_view rest = trim(text.substr(stamp + kStamp.size()), " ->\r\n");
    return rest == hash_of_page(text.substr(0, text.rfind('\n', stamp) + 1));
  }
  // The pages of format 1 have no stamp.
  const std::string page = replace_all(text, "\r", "");
  return page.starts_with(kHtmlPage.substr(0, kHtmlPage.find("<meta name"))) &&
         !contains(page, R"(name="generator")") &&
         (contains(page, kForInstallers) || contains(page, kIndexAddress));
}

PackageIndex::PackageIndex(std::string_view contents, const ReadMetadata& read_metadata) try {
  auto document = nlohmann::json::parse(contents);
  const int format = document.at("format").get<int>();
  if (format > kIndexFormat) fail("it was written by a later wheelrepair");
  for (nlohmann::json& wheel : document.at("wheels")) {
    if (format == 1) wheel["requirements"] = Strings();
    put(wheel.get<ListedWheel>());
  }
  const auto require_listed = [&](const Strings& files) {
    const auto is_listed = [&](const std::string& file) { return wheels_.contains(file); };
    if (files.empty() || !std::ranges::all_of(files, is_listed))
      fail("a release names a wheel that is not listed");
  };
  if (format == 1) {
    const auto runs = document.at("releases").get<std::vector<Strings>>();
    std::ranges::for_each(runs, require_listed);
    upgrade_format_1(runs, read_metadata);
    return;
  }
  releases_ = document.at("releases").get<std::vector<WheelSet>>();
  for (const WheelSet& release : releases_) {
    require_listed(release.files);
    if (release.name.empty() || percent_encoded(release.name) != release.name ||
        has(release.name, '/'))
      fail("a release has a name that no file can have");
  }
} catch (const nlohmann::json::exception&) {
  throw Error("it is damaged", "restore it, or index every wheel again in a new folder");
}

/// It held no pins, and took the wheels of each run for one release.
void PackageIndex::upgrade_format_1(const std::vector<Strings>& runs,
                                    const ReadMetadata& read_metadata) {
  for (auto& [file, wheel] : wheels_) {
    const auto pythons = VersionRange::parse(wheel.requires_python).value_or(VersionRange());
    wheel.requirements = sure_requirements(Installers(wheel.name().tags, pythons),
                                           requirements_in(read_metadata(wheel)));
  }
  for (const Strings& files : runs) {
    Offers of_run;
    std::map<std::string, std::string> versions;
    bool is_mixed = false;
    for (const std::string& file : files) {
      const Offer offer = wheels_.at(file).offer();
      is_mixed |=
          !offer.is_companion &&
          versions.emplace(offer.project, offer.name.version).first->second != offer.name.version;
      of_run.add(offer);
    }
    for (const WheelSet& set : is_mixed ? group_offers(of_run) : std::vector<WheelSet>{{"", files}})
      releases_.push_back({"", set.files});
  }
}

void PackageIndex::put(const ListedWheel& wheel) {
  wheels_[wheel.file] = wheel;
  file_by_identity_.emplace(identity_of_wheel(wheel.file), wheel.file);
}

const ListedWheel* PackageIndex::find(const std::string& file) const {
  if (wheels_.contains(file)) return &wheels_.at(file);
  const auto other = file_by_identity_.find(identity_of_wheel(file));
  return other != file_by_identity_.end() ? &wheels_.at(other->second) : nullptr;
}

Offers PackageIndex::offers() const {
  Offers all;
  for (const auto& [file, wheel] : wheels_) all.add(wheel.offer());
  return all;
}

void PackageIndex::add(const ListedWheels& wheels) {
  for (ListedWheel wheel : wheels) {
    if (const ListedWheel* const listed = find(wheel.file)) wheel.file = listed->file;
    put(wheel);
  }
  // Companions that were listed alone go to their main wheel once that comes.
  std::erase_if(releases_, [&](const WheelSet& release) {
    return constraints_of(wheels_of(release)).empty();
  });
  releases_ = group_offers(offers(), releases_);
}

ListedWheels PackageIndex::wheels_of(const WheelSet& release) const {
  ListedWheels wheels;
  for (const std::string& file : release.files) wheels.push_back(wheels_.at(file));
  std::ranges::stable_sort(wheels, {}, &ListedWheel::is_companion);
  return wheels;
}

std::string PackageIndex::contents() const {
  nlohmann::json document = {{"format", kIndexFormat}, {"releases", releases_}};
  for (const auto& [file, wheel] : wheels_) document["wheels"].push_back(wheel);
  return document.dump(1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string PackageIndex::front_page() const {
  Document text;
  for (const WheelSet& release : releases_) {
    const ListedWheels wheels = wheels_of(release);
    text.push_back({Block::Kind::title, {{title_of(wheels)}}});
    append(text, release_text(wheels, constraints_path(release)));
  }
  return html_page(kForPeople, text.front().phrases.front().text,
                   "<h1>Python wheels for Windows</h1>\n" + to_html(text) +
                       fmt::format(kFillInAddress, kIndexAddress));
}

std::vector<std::pair<std::string, std::string>> PackageIndex::files() const {
  std::map<std::string, std::string> anchors;
  for (const auto& [file, wheel] : wheels_)
    anchors[canonical_name(wheel.name().distribution)] += anchor_for(wheel);
  std::vector<std::pair<std::string, std::string>> pages = {
      {std::string(kIndexContents), contents()}};
  std::string projects;
  for (const auto& [project, links] : anchors) {
    pages.emplace_back("simple/" + project + "/index.html",
                       html_page(kForInstallers, project, links));
    projects += fmt::format(R"(<a href="{}/">{}</a><br>)"
                            "\n",
                            percent_encoded(project), escape_html(project));
  }
  pages.emplace_back("simple/index.html", html_page(kForInstallers, "Projects", projects));
  for (const WheelSet& release : releases_) {
    const Strings lines = constraints_of(wheels_of(release));
    if (!lines.empty())
      pages.emplace_back(constraints_path(release), stamped(join(lines, "\n") + '\n', "# ", ""));
  }
  pages.emplace_back("index.html", front_page());
  return pages;
}

}  // namespace wheelrepair
