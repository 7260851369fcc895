// The library interface: options in, results out. All strings are UTF-8.
//
// Structs may gain fields at their end, so set and read fields by name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wheelrepair {

/// Thrown for input that cannot be read and output that cannot be written.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {})
      : std::runtime_error(message), hint_(std::move(hint)) {}

  /// The next step for the user; may be empty.
  [[nodiscard]] const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

enum class Severity : std::uint8_t { note, warning, error };

struct Finding {
  std::string code;  ///< Stable; listed in docs/findings.md.
  Severity severity = Severity::error;
  std::string subject;  ///< The DLL or member that it is about.
  std::string message;
  std::string hint;
  std::vector<std::string> chain;    ///< From a root binary to the subject.
  std::vector<std::string> details;  ///< Evidence, such as the copies that were passed over.
};

/// Environment variables. The library reads no others.
using Environment = std::map<std::string, std::string>;

/// Called from any thread, one call at a time.
using ProgressCallback =
    std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)>;

/// Each field is the command-line option of that name; see docs/usage.md.
struct Options {
  Environment environment;
  std::filesystem::path wheel_dir = "wheelhouse";

  std::vector<std::filesystem::path> add_path;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  bool analyze_existing = false;
  bool analyze_existing_exes = false;

  std::string lib_dir;
  std::string lib_sdir = ".libs";
  std::vector<std::string> namespace_pkg;
  bool custom_patch = false;
  bool include_symbols = false;
  bool include_imports = false;

  std::optional<bool> mangle;  ///< `--mangle`, `--no-mangle-all`, or the layout's default.
  std::vector<std::string> no_mangle;
  bool ignore_existing = false;
  bool with_mangle = false;
  bool keep_signed = false;

  std::vector<std::string> gpu;
  std::string windows;
  bool force = false;

  unsigned jobs = 0;  ///< 0: one for each core.
  int compression_level = 6;
  ProgressCallback progress;

  bool in_place = false;
  std::vector<std::filesystem::path> catalog;

  std::vector<std::string> drop;
  bool slim = false;
  std::vector<std::string> require;
  std::uint64_t max_size = 0;  ///< In bytes. 0: no limit.

  /// Each root option by its name, such as "cuda-root", "conda-prefix" or one that a catalog adds.
  std::map<std::string, std::vector<std::filesystem::path>> roots;
  bool observe = false;  ///< This runs the wheel's code.
  std::optional<std::filesystem::path> script;
  std::optional<std::filesystem::path> python;
  unsigned timeout = 600;  ///< In seconds.

  std::string local_version;
  std::vector<std::string> set_version;  ///< Each is "NAME=VERSION" or, for one project, "VERSION".

  std::vector<std::string> mangle_existing;
  std::string cpu;

  std::vector<std::string> sign;  ///< The program and its arguments, to which the files are added.
};

struct AddedDll {
  std::string name;    ///< Before mangling.
  std::string member;  ///< Its path in the wheel.
  std::filesystem::path source;
  std::uint64_t size = 0;
  std::string version;  ///< Empty if the DLL states none.
};

struct RepairResult {
  std::optional<std::filesystem::path> output;  ///< Unset if an error finding stopped the repair.
  bool changed = false;
  std::vector<AddedDll> added;
  std::vector<Finding> findings;
  std::vector<std::filesystem::path> companions;  ///< The wheels that `max_size` split off.
};

/// Repairs a wheel into `options.wheel_dir`, or an installed package folder in place.
RepairResult repair(const std::filesystem::path& target, const Options& options);

/// What stands between a wheel or package folder and a machine with only Python and a GPU driver.
std::vector<Finding> check(const std::filesystem::path& target, const Options& options);

/// The same for targets that are installed together, such as torch and torchvision. The results are
/// in the order of the targets. If one cannot be repaired, none is written.
std::vector<RepairResult> repair_set(const std::vector<std::filesystem::path>& targets,
                                     const Options& options);
std::vector<std::vector<Finding>> check_set(const std::vector<std::filesystem::path>& targets,
                                            const Options& options);

/// This process's variables, for `Options::environment`.
Environment current_environment();

std::string_view version();

}  // namespace wheelrepair
