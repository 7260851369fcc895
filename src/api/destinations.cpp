#include "api/destinations.hpp"

#include "base/error.hpp"

namespace wheelrepair {

Path output_path(const Path& wheel, const std::string& name, const Settings& settings) {
  if (!settings.in_place) return settings.wheel_dir.value_or(Options().wheel_dir) / to_path(name);
  const Path folder = absolute_path(wheel).parent_path();
  if (settings.wheel_dir && !is_same_file(*settings.wheel_dir, folder)) {
    throw Error("`--in-place` replaces the input, but `-w` names another folder",
                "leave one of them out");
  }
  // A link stays one.
  const Path real = real_path(wheel).value_or(wheel);
  const bool is_link =
      !is_same_file(real.parent_path(), folder) || !iequals(file_name(real), file_name(wheel));
  const Path input = is_link ? real : wheel;
  return name == file_name(wheel) ? input : Path(input).replace_filename(to_path(name));
}

Path output_folder(const Path& wheel, const Settings& settings) {
  return absolute_path(output_path(wheel, file_name(wheel), settings)).parent_path();
}

void require_distinct_outputs(const std::vector<Path>& targets, const Settings& settings) {
  std::map<std::string, Path> seen;
  for (const Path& target : targets) {
    if (is_folder(target)) continue;
    const std::string name = settings.new_name(target);
    const Path folder = settings.in_place ? absolute_path(target).parent_path() : Path();
    const Path& other = seen.emplace(lower(to_text(folder / to_path(name))), target).first->second;
    if (is_same_file(other, target)) continue;
    if (!iequals(file_name(other), file_name(target))) {
      throw UsageError(
          fmt::format("{} and {} would both become {}", to_text(other), to_text(target), name),
          "repair them one at a time, each with its own `--local-version`");
    }
    throw Error(
        fmt::format("{} and {} would be written to one file", to_text(other), to_text(target)),
        "repair them into different folders");
  }
}

void require_harmless(const Path& input, const Path& path, bool is_changed,
                      const Settings& settings) {
  if (is_same_file(input, path)) {
    if (!is_changed || settings.in_place) return;
    throw Error("the output would overwrite the input",
                "pass `--in-place` to replace it, or another folder with `-w DIR`");
  }
  // The inputs' folder holds builds, which took hours. Any other holds only outputs.
  const bool is_beside_input =
      settings.in_place ||
      is_same_file(absolute_path(path).parent_path(), absolute_path(input).parent_path());
  if (is_beside_input && file_info(path)) {
    throw Error(to_text(path) + " would be replaced, and is not the input",
                "remove it, or choose another version");
  }
}

}  // namespace wheelrepair
