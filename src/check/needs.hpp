// What an output needs of a machine, with the binary that is responsible for each need. `check`
// holds that against the options, `doctor` against the machine at hand, and the reports state it.
#pragma once

#include "base/diagnostic.hpp"
#include "check/gpu.hpp"
#include "pe/processor.hpp"

namespace wheelrepair {

/// The machine that the wheel has to work on, beyond what is always assumed.
struct MachineSettings {
  GpuSettings gpus;
  std::optional<WindowsRelease> windows;
  std::optional<pe::CpuLevel> cpu;
  unsigned jobs = 0;
};

/// A binary, as a finding names it.
struct Cause {
  std::string label;
  Strings chain;
  bool is_presumed = false;  ///< The package may never load it.
};

struct Needs {
  struct WindowsImport {
    WindowsRelease since;
    std::string what;  ///< "dxcore.dll", "CopyFile2 from kernel32.dll"
    Cause cause;
  };
  struct Subsystem {
    Version version;
    Cause cause;
  };
  struct Component {
    WindowsComponent component;
    std::string dll;
    Cause cause;
  };
  struct Instructions {
    pe::CpuRange range;
    Cause cause;
  };
  struct Dll {
    std::string name;
    Cause cause;
  };
  struct Commit {
    std::uint64_t bytes = 0;
    Cause cause;
  };
  struct InstalledPath {
    std::string member;
    std::size_t length = 0;        ///< Below site-packages.
    std::size_t longest_site = 0;  ///< With which it still fits Windows' limit.
  };

  std::vector<WindowsImport> windows_imports;  ///< The newest first; certain before presumed.
  std::vector<Subsystem> subsystems;
  std::vector<Component> components;
  GpuSummary gpus;
  /// The binaries that may need more than any x64 processor has, the most demanding first. Unset
  /// unless `--cpu` is given, since it takes decoding.
  std::optional<std::vector<Instructions>> instructions;
  std::vector<Dll> runtime;  ///< Of Visual C++, and not bundled.
  std::vector<Dll> excluded;
  Strings required;                  ///< The requirements that bring DLLs.
  std::vector<InstalledPath> paths;  ///< The longest, and any other that may not fit.
  std::vector<Commit> commits;       ///< The largest first.
  Strings unsigned_binaries;
  std::size_t binaries = 0;

  /// Null if no import is known to be newer than Windows 7.
  [[nodiscard]] const WindowsImport* oldest_windows() const;
  [[nodiscard]] std::uint64_t committed_bytes() const;
};

/// That of the Microsoft Store's Python, for a user name of five letters.
constexpr std::size_t kOrdinarySiteLength =
    std::string_view(
        R"(C:\Users\alice\AppData\Local\Packages\PythonSoftwareFoundation.Python.3.12_)"
        R"(qbz5n2kfra8p0\LocalCache\local-packages\Python312\site-packages)")
        .size();
/// Less than this is not worth a word.
constexpr std::uint64_t kLargeCommit = 200'000'000;

Needs find_needs(const Graph& graph, const MachineSettings& machine);

/// Against the Windows and the processor of `machine`, and against any ordinary one.
Diagnostics check_needs(const Needs& needs, const MachineSettings& machine);

}  // namespace wheelrepair
