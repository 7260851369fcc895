// Why a run failed. Windows reports no load that fails, so the cause is pieced together: from what
// the wheel's files wanted and never got, from crashes, and from loading again what was unloaded.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "run/explain.hpp"
#include "run/loads.hpp"

namespace wheelrepair {
namespace {

Strings last_lines(std::string_view output) {
  constexpr std::size_t kMostLines = 15;
  constexpr std::size_t kLongestLine = 500;
  Strings lines = split(output, "\r\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(kMessagePrefix); });
  lines.erase(lines.begin(),
              lines.end() - std::ssize(std::span(lines).last(std::min(lines.size(), kMostLines))));
  for (std::string& line : lines) line = "| " + line.substr(0, kLongestLine);
  return lines;
}

class FailureCauses {
 public:
  FailureCauses(const Testbed& testbed, const Watched& run, const LoadedFiles& files,
                std::chrono::milliseconds time_limit)
      : testbed_(testbed), run_(run), files_(files), time_limit_(time_limit) {}

  Diagnostics run() {
    if (!run_.exit_code) return {hang()};
    if (*run_.exit_code == 0) {
      add_crashes_of_children();
      return findings_;
    }
    for (ImageId id = 0; id < files_.size(); ++id) {
      if (files_[id].owner == Owner::wheel) add_unmet_wants(id);
    }
    add_unmet_requests();
    add_faults_from_reading();
    add_crashes();
    add_openmp_abort();
    if (findings_.empty()) load_again();
    findings_.push_back(
        {codes::script_failed,
         "",
         fmt::format(fmt::runtime(*run_.exit_code > 255 ? "the script ended with code {:#x}"
                                                        : "the script failed with exit code {}"),
                     *run_.exit_code),
         findings_.empty() ? hint_without_cause() : "",
         {},
         last_lines(run_.output)});
    return findings_;
  }

 private:
  void add(Diagnostic finding) {
    const auto is_same = [&](const Diagnostic& other) {
      return other.code.is(finding.code) && iequals(other.subject, finding.subject);
    };
    if (std::ranges::none_of(findings_, is_same)) findings_.push_back(std::move(finding));
  }

  [[nodiscard]] std::string hint_without_cause() const {
    if (contains(run_.output, "ModuleNotFoundError")) {
      return fmt::format("nothing is downloaded: the wheel's dependencies must be installed in {}",
                         to_text(testbed_.python.program));
    }
    return "if it works outside this test, it may open a DLL by a name that it computes; "
           "`wheelrepair repair --observe` bundles those";
  }

  /// Windows' and Python's DLLs mostly fail on behalf of their callers.
  [[nodiscard]] std::optional<ImageId> culprit(const std::vector<ImageId>& stack) const {
    for (const ImageId id : stack) {
      const LoadedFile& file = files_[id];
      // Below Python's own frames lie only those that called Python.
      if (matches_any({"python*.dll", "_ctypes*.pyd"}, file.name) && file.owner != Owner::wheel)
        break;
      if (file.owner != Owner::system && file.owner != Owner::interpreter) return id;
    }
    return std::nullopt;
  }

  [[nodiscard]] Diagnostic hang() const {
    Diagnostic finding{
        codes::load_hang,
        "",
        fmt::format("the script hung: it was still running after {} s", time_limit_.count() / 1000),
        "if it needs longer, raise `--timeout`",
        {},
        last_lines(run_.output)};
    for (const ImageId id : run_.stuck_in) {
      if (!files_[id].is_for_wheel || files_[id].owner == Owner::system ||
          files_[id].owner == Owner::interpreter)
        continue;
      finding.subject = files_[id].label();
      finding.message += ", in " + finding.subject;
      finding.chain = files_.chain(id);
      break;
    }
    return finding;
  }

  [[nodiscard]] std::optional<Diagnostic> explain(const Watched::Crash& crash) const {
    std::optional<ImageId> id = culprit(crash.stack);
    if (!id && crash.is_fatal && !crash.stack.empty()) id = crash.stack.front();
    if (!id) return std::nullopt;
    return explain_crash(files_[*id].label(), files_.chain(*id), crash.code,
                         files_[*id].gone_at.has_value());
  }

  void add_crashes() {
    for (const Watched::Crash& crash : run_.crashes) {
      if (auto finding = was_survived(crash) ? std::nullopt : explain(crash))
        add(std::move(*finding));
    }
  }

  /// Programs catch exceptions of their own, as a test for an instruction does. The loader and
  /// ctypes catch them too, but those leave traces: an unloaded DLL, and an error that says so.
  [[nodiscard]] bool was_survived(const Watched::Crash& crash) const {
    const std::optional<ImageId> id = culprit(crash.stack);
    const std::string error = lower(join(last_lines(run_.output), "\n"));
    return !crash.is_fatal && run_.exit_code != crash.code && !(id && files_[*id].gone_at) &&
           !matches_any({"*oserror: exception:*", fmt::format("*{:x}*", crash.code)}, error);
  }

  void add_openmp_abort() {
    if (!contains(run_.output, "OMP: Error #15")) return;
    Strings copies;
    for (const LoadedFile& file : files_) {
      const Family* const family = testbed_.catalog().family_of(file.name);
      const auto forwards = [](const Want& want) { return want.kind == EdgeKind::forwarder; };
      if (family != nullptr && family->aborts_beside_its_kind() &&
          !contains(lower(file.name), "stubs") && std::ranges::none_of(file.wants, forwards))
        add_once(copies, file.member.empty() ? to_text(file.path) : file.member);
    }
    if (copies.size() < 2) return;
    add({codes::duplicate_openmp.as(Severity::error), copies.back(),
         "two OpenMP runtimes met, and aborted with OMP Error #15: " + join(copies, " and "),
         testbed_.python.is_conda()
             ? "conda's NumPy and MKL bring their own; use a venv with pip's packages, and pass it "
               "with `--python`"
             : "keep one: repair the wheels in one command, or `--exclude` the runtime"});
  }

  /// A script may well try in a child process what this processor can do.
  void add_crashes_of_children() {
    for (const Watched::Crash& crash : run_.crashes) {
      std::optional<Diagnostic> finding = crash.is_fatal ? explain(crash) : std::nullopt;
      if (!finding) continue;
      finding->code = finding->code.as(Severity::warning);
      finding->details.emplace_back("that ended a child process, and the script went on");
      add(std::move(*finding));
    }
  }

  [[nodiscard]] bool is_bundled(std::string_view name) const {
    return std::ranges::any_of(testbed_.wheels, [&](const Graph* wheel) {
      return std::ranges::any_of(wheel->project->binaries,
                                 [&](const BinaryFile* file) { return iequals(file->name, name); });
    });
  }

  [[nodiscard]] bool was_loaded(std::string_view name) const {
    return std::ranges::any_of(files_,
                               [&](const LoadedFile& file) { return iequals(file.name, name); });
  }

  [[nodiscard]] const Graph& wheel_of(const LoadedFile& file) const {
    for (const Graph* wheel : testbed_.wheels) {
      if (wheel->project->find(file.member) != nullptr) return *wheel;
    }
    return *testbed_.wheels.front();
  }

  void add_unmet_wants(ImageId id) {
    const LoadedFile& file = files_[id];
    const Graph& wheel = wheel_of(file);
    const bool has_delay_crash = std::ranges::find(run_.crashes, kDelayLoadFailed,
                                                   &Watched::Crash::code) != run_.crashes.end();
    for (const auto& [name, kind] : file.wants) {
      if (was_loaded(name) || is_bundled(name)) continue;
      const std::optional<Supplier> supplier = wheel.supplier_of(name);
      const bool did_not_load = kind == EdgeKind::import;
      // The loader may have given up before it came to this import.
      if (supplier == Supplier::driver && did_not_load &&
          !file_info(windows_folder() / "System32" / to_path(name))) {
        add({codes::load_failed, file.label(), file.label() + " failed to load (error 126)",
             driver_hint({name}), files_.chain(id)});
      }
      const bool was_wanted = did_not_load || (kind == EdgeKind::delay && has_delay_crash);
      if (supplier == Supplier::system && was_wanted && !windows_has(name))
        add(explain_lack_of_windows(testbed_.catalog(), file.label(), files_.chain(id), name));
      const Dependency* const owner = did_not_load ? wheel.dependencies.owner_of(name) : nullptr;
      if ((supplier && owner == nullptr) || is_optional(wheel, name)) continue;
      Diagnostic finding = missing(name, files_.chain(id));
      if (kind != EdgeKind::import) finding.unusual_need = to_string(kind);
      if (owner != nullptr) {
        finding.hint = fmt::format("it is left to {}; install that in {}, or test its wheel too",
                                   owner->name, to_text(testbed_.python.program));
      }
      add(std::move(finding));
    }
  }

  static bool is_optional(const Graph& wheel, const std::string& name) {
    return has(wheel.catalog->unconfirmed_windows_dlls, lower(name)) ||
           std::ranges::any_of(wheel.reached(), [&](const Node& node) {
             return (node.is(NotFound::sometimes_needed) || node.is(NotFound::only_named)) &&
                    iequals(node.name, name);
           });
  }

  /// Code often tries several names, so only one that the error speaks of is a cause.
  void add_unmet_requests() {
    const std::string error = lower(join(last_lines(run_.output), "\n"));
    for (const PythonRequest& request : python_requests(testbed_, run_)) {
      const std::string name = pe::dll_file_name(file_name(request.dll));
      if (was_loaded(name) || is_bundled(name) || testbed_.wheels.front()->supplier_of(name) ||
          !contains(error, lower(file_name(request.dll))))
        continue;
      Diagnostic finding = missing(name, {request.source});
      finding.unusual_need = "opened with ctypes";
      finding.hint = fmt::format("repair with `--observe`, or with `--include {}`", name);
      add(std::move(finding));
    }
  }

  static Diagnostic missing(const std::string& name, Strings chain) {
    const std::string message = fmt::format("{} is not bundled; {} needs it", name, chain.back());
    chain.push_back(name);
    return {codes::missing_dll, name, message, "run `wheelrepair repair` where it was built",
            std::move(chain)};
  }

  /// Such as a DLL that is out of reach or lacks an export, if the run came to its importer.
  void add_faults_from_reading() {
    for (const Graph* wheel : testbed_.wheels) {
      Diagnostics faults;
      append(faults, check_loading(*wheel));
      append(faults, check_exports(*wheel));
      for (Diagnostic& fault : faults) {
        if (fault.severity() == Severity::error && fault.chain.size() > 1 &&
            was_loaded(name_of(fault.chain.end()[-2])))
          add(std::move(fault));
      }
    }
  }

  void add_leaves_first(ImageId id, std::set<Path>& seen, std::vector<ImageId>& order) const {
    const LoadedFile& file = files_[id];
    if (!file.gone_at || !file.is_for_wheel || file.owner == Owner::system ||
        !seen.insert(file.path).second)
      return;
    for (const Want& want : file.wants) {
      const auto dll = want.kind == EdgeKind::import ? files_.find(want.name, id) : std::nullopt;
      if (dll) add_leaves_first(*dll, seen, order);
    }
    order.push_back(id);
  }

  /// A load that fails takes back all that it brought in. Alone, the first to fail is the cause.
  void load_again() {
    if (probe_architecture() != testbed_.python.tags.arch()) return;
    std::set<Path> seen;
    std::vector<ImageId> order;
    ProbeRequest request{.time_limit = time_limit_};
    for (ImageId id = files_.size(); id-- > 0;) {
      add_leaves_first(id, seen, order);
      if (files_[id].is_for_wheel && files_[id].owner != Owner::system)
        add_once(request.folders, files_[id].path.parent_path());
    }
    for (const ImageId id : order) {
      request.dll = files_[id].path;
      const ProbeResult result = probe(request);
      if (result.is_loaded()) continue;
      add(explain_failed_load(testbed_.catalog(), files_[id].label(), files_.chain(id), request,
                              result));
      return;
    }
  }

  const Testbed& testbed_;
  const Watched& run_;
  const LoadedFiles& files_;
  std::chrono::milliseconds time_limit_;
  Diagnostics findings_;
};

}  // namespace

void explain_run(const Testbed& testbed, const Watched& run, const LoadedFiles& files,
                 std::chrono::milliseconds time_limit, Diagnostics& findings) {
  append(findings, FailureCauses(testbed, run, files, time_limit).run());
}

}  // namespace wheelrepair
