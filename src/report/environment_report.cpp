#include "report/environment_report.hpp"

#include <fmt/format.h>

#include "report/json_document.hpp"
#include "report/run_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

/// The text is for pasting into a bug report, so no path in it names the user.
class Anonymiser {
 public:
  Anonymiser(const PythonEnvironment& environment, const Environment& variables) {
    for (const Path& site : environment.sites) add(to_text(site), "site-packages");
    add(to_text(environment.prefix), "ENVIRONMENT");
    for (const std::string_view name : {"USERPROFILE", "HOME"})
      add(to_text(clean_path(variable(variables, name))), "~");
    if (const std::string user = variable(variables, "USERNAME"); !user.empty())
      parts_.emplace_back('\\' + lower(user), "\\USER");
  }

  [[nodiscard]] std::string operator()(std::string text) const {
    for (const auto& [part, stand_in] : parts_) {
      for (std::size_t at = 0; (at = lower(text).find(part, at)) != std::string::npos; ++at) {
        const std::size_t end = at + part.size();
        if (end == text.size() || !is_word_char(text[end])) text.replace(at, part.size(), stand_in);
      }
    }
    for (const std::string_view users : {"\\users\\", "/users/", "/home/"}) {
      for (std::size_t at = 0; (at = lower(text).find(users, at)) != std::string::npos;) {
        at += users.size();
        text.replace(at, text.find_first_of("\\/\"", at) - at, "USER");
      }
    }
    return text;
  }

  [[nodiscard]] Diagnostic operator()(Diagnostic finding) const {
    for (std::string* text : {&finding.subject, &finding.message, &finding.hint, &finding.brief})
      *text = (*this)(*text);
    for (std::string& detail : finding.details) detail = (*this)(detail);
    return finding;
  }

 private:
  void add(const std::string& path, std::string stand_in) {
    if (path.size() > 3) parts_.emplace_back(lower(path), std::move(stand_in));
  }

  std::vector<std::pair<std::string, std::string>> parts_;
};

std::string_view status_of(const InstalledPackage& package) {
  return package.worst() != nullptr ? to_string(package.worst()->severity()) : "ok";
}

void print_first_line(Page& page, const EnvironmentDiagnosis& diagnosis,
                      const Anonymiser& anonymous) {
  const Diagnostics findings = diagnosis.findings();
  const bool has_loaded = std::ranges::any_of(
      diagnosis.packages, [](const auto& one) { return !one.attempts.empty(); });
  const std::string lack = diagnosis.lack_of_gpu();
  const bool is_broken = count_severity(findings, Severity::error) > 0;
  if (!is_broken && !lack.empty()) {
    page.add("will not use a GPU here", Style::yellow).line(": " + lack);
    page.add("  ")
        .add("hint:", Style::cyan)
        .line(" if this machine has an NVIDIA card, install its driver");
  } else if (is_broken || count_severity(findings, Severity::warning) > 0) {
    const Diagnostic first = anonymous(findings.front());
    page.add(is_broken ? "will not work here" : "may not work here",
             is_broken ? Style::red : Style::yellow)
        .line(
            fmt::format(": {}{}", first.brief.empty() ? first.package + ": " : "", first.message));
    if (!first.hint.empty()) page.add("  ").add("hint:", Style::cyan).line(" " + first.hint);
  } else if (diagnosis.packages.empty()) {
    page.add("nothing to judge", Style::green)
        .line(": no installed package has binaries for Windows");
  } else {
    page.add("no problem found", Style::green)
        .line(has_loaded ? ": the DLLs are there, and they load"
                         : " by reading; no DLL was loaded");
  }
}

/// Torch, and those with a problem, the worst first.
std::vector<const InstalledPackage*> rows_of(const EnvironmentDiagnosis& diagnosis, bool with_all) {
  std::vector<const InstalledPackage*> rows;
  const auto rank = [](const InstalledPackage* package) {
    return std::pair(package->is_framework(),
                     package->worst() != nullptr ? package->worst()->severity() : Severity::note);
  };
  for (const InstalledPackage& package : diagnosis.packages) {
    if (with_all || rank(&package) != std::pair(false, Severity::note)) rows.push_back(&package);
  }
  std::ranges::stable_sort(rows, std::greater(), rank);
  return rows;
}

void print_row(Page& page, const InstalledPackage& package, std::size_t width,
               const Anonymiser& anonymous) {
  page.add(fmt::format("{:<{}}   ", package.name + ' ' + package.version, width));
  if (package.worst() == nullptr) {
    page.line("ok", Style::green);
    return;
  }
  const Diagnostic worst = anonymous(*package.worst());
  const std::size_t more =
      package.findings.size() - count_severity(package.findings, Severity::note) - 1;
  page.add(worst.brief.empty() ? worst.message : worst.brief,
           worst.severity() == Severity::error ? Style::red : Style::yellow)
      .line(more > 0 ? fmt::format(" (and {} more)", more) : "", Style::dim);
}

}  // namespace

void print_environment(Page& page, const Catalog& catalog, const EnvironmentDiagnosis& diagnosis,
                       const Environment& variables, int verbosity) {
  constexpr std::size_t kMostRows = 15;
  const Anonymiser anonymous(diagnosis.environment, variables);
  print_first_line(page, diagnosis, anonymous);
  if (verbosity < 0 || diagnosis.packages.empty()) return;

  const std::optional<Version>& python = diagnosis.environment.python;
  Strings facts = {python ? "Python " + python->text() : "an unknown Python"};
  append(facts, describe_host(catalog, diagnosis.host));
  if (!diagnosis.host.machine) facts.emplace_back("read outside Windows");
  if (const std::string lack = diagnosis.lack_of_gpu(); !lack.empty()) facts.push_back(lack);
  page.line().line(join(facts, ", "));

  std::vector<const InstalledPackage*> rows = rows_of(diagnosis, verbosity > 0);
  const std::size_t others = diagnosis.packages.size() - rows.size();
  const std::size_t unshown = verbosity > 0 ? 0 : rows.size() - std::min(rows.size(), kMostRows);
  rows.resize(rows.size() - unshown);
  std::size_t width = 0;
  for (const InstalledPackage* package : rows)
    width = std::max(width, package->name.size() + 1 + package->version.size());
  for (const InstalledPackage* package : rows) print_row(page, *package, width, anonymous);
  if (unshown > 0) page.line(fmt::format("and {} more with problems", unshown));
  if (others > 0) {
    page.line(rows.empty() ? count_of(others, "package") + " with binaries, all ok"
                           : fmt::format("and {} more with binaries, all ok", others));
  }

  Diagnostics findings = diagnosis.findings();
  std::erase_if(findings, [](const Diagnostic& f) { return f.severity() == Severity::note; });
  if (verbosity == 0 && findings.size() > 1) page.line("-v says what to do about each", Style::dim);
  for (Diagnostic& finding : findings) {
    finding = anonymous(std::move(finding));
    if (verbosity > 0) print_findings(page.line(), {finding}, finding.package, verbosity);
  }
}

void set_environment(JsonReport& report, const EnvironmentDiagnosis& diagnosis) {
  const PythonEnvironment& environment = diagnosis.environment;
  Json& result = report.document().result();
  result["findings"] = findings_json(diagnosis.findings());
  result["python"] = {{"prefix", to_text(environment.prefix)},
                      {"version", environment.python ? Json(environment.python->text()) : Json()}};
  result["machine"] = machine_json(diagnosis.host.machine);
  result["packages"] = array_of(diagnosis.packages, [](const InstalledPackage& package) -> Json {
    return {{"name", package.name},
            {"version", text_or_null(package.version)},
            {"status", status_of(package)},
            {"gpu", gpu_json(package.needs.gpus)},
            {"needs", needs_json(package.needs)},
            {"loads", attempts_json(package.attempts)}};
  });
}

}  // namespace wheelrepair
