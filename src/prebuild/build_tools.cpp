#include "prebuild/build_tools.hpp"

#include <fmt/format.h>

#include <ranges>

#include "base/codes.hpp"
#include "base/parallel.hpp"
#include "locate/releases.hpp"
#include "resolve/search.hpp"

namespace wheelrepair {
namespace {

/// A toolkit, or a cuDNN, on this machine.
struct Installed {
  BuildTools::Tool tool;
  std::vector<Path> dlls;
  std::optional<Release> release;  ///< The toolkit's, or the one that the library is for.
  bool is_named = false;           ///< By an option.
};

/// How one of those serves the cards.
struct Fitness {
  std::vector<ServedCard> answers;
  Diagnostics findings;

  [[nodiscard]] bool is_sound() const { return count_severity(findings, Severity::error) == 0; }
};

class BuildCheck {
 public:
  BuildCheck(const Catalog& catalog, const SearchSettings& search, const GpuSettings& gpus,
             unsigned jobs)
      : catalog_(catalog), search_(search), gpus_(gpus), jobs_(jobs) {}

  BuildTools run() {
    result_.findings = check_folder_options(find_locations(catalog_, search_, Arch::x64, {}));
    const std::optional<Installed> toolkit = settle_toolkit();
    std::optional<torch_cmake::CudnnFolders> cudnn;
    const bool has_all = toolkit && settle_libraries(*toolkit, cudnn);
    Strings served;
    for (const ServedCard& card : result_.answers) {
      if (card.support != GpuSupport::none) served.push_back(card.capability.text());
    }
    result_.arch_list = join(served, ";");
    if (has_all) advise(*toolkit, cudnn ? &*cudnn : nullptr);
    sort_by_severity(result_.findings);
    return std::move(result_);
  }

 private:
  /// With the toolkits that only CMake's variables lead to.
  [[nodiscard]] Locations find_all_locations() const {
    SearchSettings wider = search_;
    for (const auto& found : {active_, compiler_}) {
      if (found) wider.roots[toolkit_.flag].push_back(found->folder);
    }
    return find_locations(catalog_, wider, Arch::x64, {});
  }

  [[nodiscard]] std::vector<Installed> list_toolkits() const {
    std::vector<Installed> toolkits;
    for (const SearchFolder& folder : locations_.folders) {
      const std::optional<Release> release = release_in(folder.releases, &toolkit_);
      if (!release || !torch_cmake::has_compiler(folder.root)) continue;
      auto known = std::ranges::find_if(toolkits, [&](const Installed& other) {
        return is_same_file(other.tool.folder, folder.root);
      });
      if (known == toolkits.end()) known = toolkits.emplace(known);
      if (!known->release || (release->minor && !known->release->minor)) {
        const std::string version = release->text().substr(toolkit_.name.size() + 1);
        known->tool = {toolkit_.name, version, folder.root, folder.label};
        known->release = release;
      }
      known->is_named |= std::ranges::any_of(search_.roots_for(toolkit_.flag),
                                             std::bind_front(is_same_file, folder.root)) ||
                         folder.kind == SearchFolder::Kind::add_path;
      for (const auto& [key, name] : folder.files) {
        const Family* const family = catalog_.family_of(key);
        if (family != nullptr && family->is_in_toolkit() && family->toolkit == &toolkit_)
          add_once(known->dlls, folder.path / to_path(name));
      }
    }
    return toolkits;
  }

  static const Installed* toolkit_at(const std::vector<Installed>& toolkits,
                                     const std::optional<torch_cmake::Found>& found) {
    const auto toolkit = std::ranges::find_if(toolkits, [&](const Installed& one) {
      return found && is_same_file(one.tool.folder, found->folder);
    });
    return toolkit != toolkits.end() ? &*toolkit : nullptr;
  }

  /// Judges the toolkit that a build would use. Returns it or, if it will not do, one that will.
  std::optional<Installed> settle_toolkit() {
    std::vector<Installed> toolkits = list_toolkits();
    std::ranges::stable_sort(toolkits, [](const Installed& a, const Installed& b) {
      return a.is_named != b.is_named ? a.is_named
                                      : !a.is_named && natural_less(b.tool.version, a.tool.version);
    });
    const bool is_named = !toolkits.empty() && toolkits.front().is_named;
    const Installed* const used = is_named ? &toolkits.front() : toolkit_at(toolkits, active_);
    cards_ = gpus_.for_toolkit(catalog_, used != nullptr ? releases_of(*used) : Releases());
    Fitness fitness = used != nullptr ? judge(*used, *used) : without_toolkit(toolkits);
    if (used != nullptr) {
      result_.tools.push_back(used->tool);
      if (!is_named && active_) result_.tools.back().found_through = active_->through;
    }
    std::optional<Installed> chosen;
    if (used != nullptr && fitness.is_sound()) {
      chosen = *used;
      if (!is_named) check_compiler(*used, toolkit_at(toolkits, compiler_));
    } else {
      chosen = first_sound(toolkits, nullptr);
    }
    take(fitness, fitness.is_sound() ? std::nullopt : chosen);
    return chosen;
  }

  void check_compiler(const Installed& used, const Installed* compiler) {
    if (compiler == nullptr || !compiler_ || compiler->tool.version == used.tool.version) return;
    result_.findings.push_back(
        {codes::mixed_cuda, "nvcc.exe",
         fmt::format("{} leads to the nvcc of {} {}, and PyTorch's CMake stops if that is not "
                     "the toolkit's",
                     compiler_->through, toolkit_.name, compiler->tool.version),
         "set the variables below"});
  }

  [[nodiscard]] std::optional<Installed> library_in(const Path& folder, const std::string& through,
                                                    const std::string& pattern) const {
    const std::vector<Path> found = glob(folder, pattern);
    if (found.empty()) return std::nullopt;
    const BinaryFile file = BinaryFile::on_this_machine(found.front());
    const Family* const family = catalog_.family_of(file.name);
    if (family == nullptr || !file.runs_on(Arch::x64)) return std::nullopt;
    return Installed{{family->name, file.version(), folder, through},
                     parts_beside(*family, file),
                     release_in_path(toolkit_, folder)};
  }

  /// Those for this toolkit, in search order.
  [[nodiscard]] std::vector<Installed> list_libraries(const std::string& pattern,
                                                      const Installed& toolkit) const {
    std::vector<Installed> libraries;
    for (const SearchFolder& folder : locations_.folders) {
      std::optional<Installed> library = library_in(folder.path, folder.label, pattern);
      if (!library) continue;
      if (!library->release) library->release = release_in(folder.releases, &toolkit_);
      library->is_named = folder.kind == SearchFolder::Kind::add_path;
      if (is_for(*library, toolkit)) libraries.push_back(std::move(*library));
    }
    return libraries;
  }

  static bool is_for(const Installed& library, const Installed& toolkit) {
    return !library.release || !toolkit.release || library.release->major == toolkit.release->major;
  }

  /// False if one will not do, and no other copy would.
  bool settle_libraries(const Installed& toolkit, std::optional<torch_cmake::CudnnFolders>& cudnn) {
    bool has_all = true;
    for (const std::string& pattern : catalog_.gpus.build_libraries) {
      const std::vector<Installed> libraries = list_libraries(pattern, toolkit);
      if (matches("cudnn*", pattern)) {
        has_all &= settle_cudnn(pattern, libraries, toolkit, cudnn);
      } else if (!libraries.empty()) {
        const Fitness fitness = judge(libraries.front(), toolkit);
        result_.tools.push_back(libraries.front().tool);
        take(fitness, std::nullopt);
        has_all &= fitness.is_sound();
      }
    }
    return has_all;
  }

  static bool can_be_built_with(const Installed& library) {
    const torch_cmake::CudnnFolders folders = torch_cmake::cudnn_around(library.tool.folder);
    return folders.headers && folders.library;
  }

  bool settle_cudnn(const std::string& pattern, std::vector<Installed> libraries,
                    const Installed& toolkit, std::optional<torch_cmake::CudnnFolders>& folders) {
    if (matches_any({"0", "off", "no", "false"}, variable(search_.environment, "USE_CUDNN")))
      return true;
    const auto incomplete = std::ranges::stable_partition(libraries, can_be_built_with);
    const std::vector<Installed> complete(libraries.begin(), incomplete.begin());
    const bool is_named = !complete.empty() && complete.front().is_named;
    const std::optional<Installed> used =
        is_named ? complete.front() : found_by_cmake(pattern, toolkit);
    if (!used && libraries.empty()) {
      result_.findings.push_back(
          {codes::not_found_by_cmake.as(Severity::warning), "cuDNN",
           fmt::format("no cuDNN for {} {} was found, so a build goes without it", toolkit_.name,
                       toolkit.tool.version),
           "install it and set CUDNN_ROOT, or set USE_CUDNN=0"});
      return true;
    }
    const Fitness fitness =
        used ? judge_cudnn(*used, toolkit, is_named) : unseen(libraries.front(), toolkit);
    if (used) result_.tools.push_back(used->tool);
    const std::optional<Installed> chosen =
        fitness.is_sound() ? used : first_sound(complete, &toolkit);
    take(fitness, fitness.is_sound() ? std::nullopt : chosen);
    if (chosen) folders = torch_cmake::cudnn_around(chosen->tool.folder);
    return chosen.has_value();
  }

  [[nodiscard]] std::optional<Installed> found_by_cmake(const std::string& pattern,
                                                        const Installed& toolkit) const {
    const auto library = torch_cmake::find_cudnn_library(search_.environment, toolkit.tool.folder);
    if (!library || !torch_cmake::find_cudnn_headers(search_.environment, toolkit.tool.folder))
      return std::nullopt;
    const std::optional<Path> dlls = torch_cmake::cudnn_around(library->folder).dlls;
    return dlls ? library_in(*dlls, library->through, pattern) : std::nullopt;
  }

  Fitness judge_cudnn(const Installed& cudnn, const Installed& toolkit, bool is_named) {
    Fitness fitness = judge(cudnn, toolkit);
    if (!is_for(cudnn, toolkit) && cudnn.release) {
      fitness.findings.push_back({codes::mixed_cuda, cudnn.tool.name,
                                  fmt::format("this cuDNN is for {}, and the toolkit is {}",
                                              cudnn.release->text(), toolkit.tool.version),
                                  "install the cuDNN for that toolkit, and set CUDNN_ROOT"});
    }
    const auto headers = torch_cmake::find_cudnn_headers(search_.environment, toolkit.tool.folder);
    const std::optional<Path> own = torch_cmake::cudnn_around(cudnn.tool.folder).headers;
    if (!is_named && headers && (!own || !is_same_file(*own, headers->folder))) {
      fitness.findings.push_back(
          {codes::mixed_versions, cudnn.tool.name,
           fmt::format("PyTorch's CMake would take cuDNN's headers from another copy, in {} ({})",
                       to_text(headers->folder), headers->through),
           "point CUDNN_ROOT at a whole cuDNN"});
    }
    return fitness;
  }

  /// For a cuDNN that is there, and that a build would go without.
  Fitness unseen(const Installed& cudnn, const Installed& toolkit) {
    Fitness fitness = judge(cudnn, toolkit);
    for (ServedCard& card : fitness.answers) {
      if (card.support <= GpuSupport::unknown) continue;
      card.support = GpuSupport::unknown;
      card.held_back_by = {cudnn.tool.name};
    }
    fitness.findings.insert(
        fitness.findings.begin(),
        {codes::not_found_by_cmake, cudnn.tool.name,
         fmt::format("PyTorch's CMake would not find the cuDNN in {} ({}), and would build without",
                     to_text(cudnn.tool.folder), cudnn.tool.found_through),
         can_be_built_with(cudnn)
             ? "point CUDNN_ROOT at a cuDNN that supports the cards"
             : "it has no cudnn.h or no cudnn.lib; unpack a whole cuDNN, and set CUDNN_ROOT"});
    return fitness;
  }

  Fitness without_toolkit(const std::vector<Installed>& others) {
    Fitness fitness = all_served();
    for (ServedCard& card : fitness.answers) {
      card.support = GpuSupport::none;
      card.held_back_by = {"any toolkit that a build would find"};
      fitness.findings.push_back(
          {codes::gpu_unsupported, "any toolkit",
           fmt::format("no {} toolkit was found{}", toolkit_.name,
                       others.empty() ? " that has nvcc.exe" : " where PyTorch's CMake looks"),
           fmt::format("for {}, {}, and set CUDA_PATH", card.capability.text(),
                       toolkit_for(card.capability))});
    }
    return fitness;
  }

  /// `toolkit` is null if they are toolkits themselves.
  std::optional<Installed> first_sound(const std::vector<Installed>& all,
                                       const Installed* toolkit) {
    for (const Installed& one : all) {
      if (judge(one, toolkit != nullptr ? *toolkit : one).is_sound()) return one;
    }
    return std::nullopt;
  }

  /// Adds to the result. Its errors point to `remedy`, if there is one.
  void take(Fitness fitness, const std::optional<Installed>& remedy) {
    if (result_.answers.empty()) result_.answers = all_served().answers;
    for (std::size_t i = 0; i < cards_.size(); ++i) {
      if (fitness.answers[i].support < std::min(result_.answers[i].support, GpuSupport::ptx))
        result_.answers[i] = fitness.answers[i];
    }
    for (Diagnostic& finding : fitness.findings) {
      if (!remedy || finding.severity() != Severity::error) continue;
      finding.hint = fmt::format("{} in {} will do; set the variables below",
                                 trim(remedy->tool.name + ' ' + remedy->tool.version),
                                 to_text(remedy->tool.folder));
    }
    append(result_.findings, fitness.findings);
  }

  void advise(const Installed& toolkit, const torch_cmake::CudnnFolders* cudnn) {
    Strings exact;
    Strings whole;
    for (const Version card : cards_) {
      exact.push_back(card.text());
      add_once(whole, oldest_of_generation(catalog_, card).text());
    }
    result_.variables = torch_cmake::variables_for(search_.environment, toolkit.tool.folder, cudnn);
    result_.variables.push_back({"TORCH_CUDA_ARCH_LIST", join(exact, ";")});
    if (whole != exact) result_.generations = join(whole, ";");
  }

  static Releases releases_of(const Installed& toolkit) {
    return toolkit.release ? Releases{*toolkit.release} : Releases();
  }

  [[nodiscard]] Fitness all_served() const {
    Fitness fitness;
    for (const Version card : cards_) {
      fitness.answers.push_back(
          {card, gpus_.products.contains(card) ? gpus_.products.at(card) : Strings()});
    }
    return fitness;
  }

  [[nodiscard]] std::string toolkit_for(Version card) const {
    const auto range = catalog_.gpus.compilers.find(card);
    if (range == catalog_.gpus.compilers.end())
      return fmt::format("install a release of {} that compiles for it", toolkit_.name);
    return fmt::format(
        fmt::runtime(range->second.size() > 1 ? "install {} {}, the last that compiles for it"
                                              : "install {} {} or later"),
        toolkit_.name, range->second.back().text());
  }

  /// Those that have GPU code.
  std::vector<const BinaryFile*> read_files(const std::vector<Path>& paths) {
    std::vector<Path> unread;
    std::vector<std::uint64_t> sizes;
    for (const Path& path : paths) {
      if (!files_.try_emplace(path).second) continue;
      unread.push_back(path);
      sizes.push_back(file_info(path).value_or(FileInfo()).size);
    }
    for_each_largest_first(sizes, jobs_, [&](std::size_t i) {
      files_.at(unread[i]) = BinaryFile::on_this_machine(unread[i]);
    });
    std::vector<const BinaryFile*> files;
    for (const Path& path : paths) {
      const BinaryFile& file = files_.at(path);
      if (file.runs_on(Arch::x64) && needs_a_served_card(catalog_, file)) files.push_back(&file);
    }
    return files;
  }

  /// `one` is `toolkit` itself, or a library that is used with it.
  Fitness judge(const Installed& one, const Installed& toolkit) {
    Fitness fitness = all_served();
    const Releases releases = releases_of(toolkit);
    const std::string name = one.tool.name + (&one == &toolkit ? ' ' + one.tool.version : "");
    for (ServedCard& card : fitness.answers) {
      const auto report = [&](GpuSupport support, std::string message, std::string hint) {
        card.support = support;
        card.held_back_by = {name};
        fitness.findings.push_back(
            {support == GpuSupport::none ? codes::gpu_unsupported : codes::gpu_unknown, name,
             std::move(message), std::move(hint)});
      };
      if (last_toolkit_if_passed(catalog_, card.capability, releases) ||
          is_newer_than_toolkit(catalog_, card.capability, releases)) {
        report(GpuSupport::none, fmt::format("{} cannot compile for {}", name, describe(card)),
               toolkit_for(card.capability));
        continue;
      }
      const auto support_of = [&](const BinaryFile* file) {
        return judge_gpu_code(catalog_, file->binary->gpu, GpuRule::any_container, card.capability,
                              releases)
            .support;
      };
      const std::vector<const BinaryFile*> files = read_files(one.dlls);
      const auto worst = std::ranges::min_element(files, {}, support_of);
      if (worst == files.end() || support_of(*worst) >= GpuSupport::ptx) continue;
      if (support_of(*worst) == GpuSupport::none) {
        report(GpuSupport::none,
               fmt::format("{} has no GPU code for compute capability {}", name, describe(card)),
               "install " + release_to_use(catalog_, **worst, card.capability));
      } else {
        report(GpuSupport::unknown,
               fmt::format("it is unknown whether {} has GPU code for compute capability {}",
                           (*worst)->name, describe(card)),
               "see NVIDIA's support matrix for this release");
      }
    }
    return fitness;
  }

  const Catalog& catalog_;
  const SearchSettings& search_;
  const GpuSettings& gpus_;
  unsigned jobs_;
  const Toolkit& toolkit_ = *catalog_.fatbin_toolkit;
  const std::optional<torch_cmake::Found> active_ = torch_cmake::find_toolkit(search_.environment);
  const std::optional<torch_cmake::Found> compiler_ =
      torch_cmake::find_compiler(search_.environment);
  const Locations locations_ = find_all_locations();
  std::vector<Version> cards_;
  std::map<Path, BinaryFile> files_;
  BuildTools result_;
};

}  // namespace

BuildTools check_build_tools(const Catalog& catalog, const SearchSettings& search,
                             const GpuSettings& gpus, unsigned jobs) {
  return BuildCheck(catalog, search, gpus, jobs).run();
}

}  // namespace wheelrepair
