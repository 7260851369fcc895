// Every finding's code, with its usual severity. docs/troubleshooting.md has their meanings.
// No header includes this one, so a new code recompiles only the files that name codes.
#pragma once

#include "base/code.hpp"

namespace wheelrepair::codes {

constexpr Code assumed_system{"assumed-system", Severity::warning};
constexpr Code bad_file_name{"bad-file-name", Severity::error};
constexpr Code bad_member_name{"bad-member-name", Severity::error};
constexpr Code bad_metadata{"bad-metadata", Severity::error};
constexpr Code bad_zip{"bad-zip", Severity::error};
constexpr Code broad_tags{"broad-tags", Severity::warning};
constexpr Code broken_signature{"broken-signature", Severity::warning};
constexpr Code build_machine_path{"build-machine-path", Severity::note};
constexpr Code bundled_driver_dll{"bundled-driver-dll", Severity::error};
constexpr Code bundled_foreign_dll{"bundled-foreign-dll", Severity::error};
constexpr Code bundled_system_dll{"bundled-system-dll", Severity::error};
constexpr Code cpu_unknown{"cpu-unknown", Severity::note};
constexpr Code cpu_unsupported{"cpu-unsupported", Severity::error};
constexpr Code dlls_duplicated{"dlls-duplicated", Severity::warning};
constexpr Code dropped_but_needed{"dropped-but-needed", Severity::error};
constexpr Code duplicate_openmp{"duplicate-openmp", Severity::warning};
constexpr Code false_record{"false-record", Severity::error};
constexpr Code gpu_no_code{"gpu-no-code", Severity::warning};
constexpr Code gpu_not_built{"gpu-not-built", Severity::warning};
constexpr Code gpu_unknown{"gpu-unknown", Severity::warning};
constexpr Code gpu_unsupported{"gpu-unsupported", Severity::error};
constexpr Code illegal_instruction{"illegal-instruction", Severity::error};
constexpr Code initialiser_failed{"initialiser-failed", Severity::error};
constexpr Code installed_supplier{"installed-supplier", Severity::note};
constexpr Code journal_discarded{"journal-discarded", Severity::warning};
constexpr Code large_commit{"large-commit", Severity::note};
constexpr Code license_not_found{"license-not-found", Severity::note};
constexpr Code load_crash{"load-crash", Severity::error};
constexpr Code load_failed{"load-failed", Severity::error};
constexpr Code load_hang{"load-hang", Severity::error};
constexpr Code loaded_through_path{"loaded-through-path", Severity::warning};
constexpr Code long_path{"long-path", Severity::warning};
constexpr Code malformed_binary{"malformed-binary", Severity::error};
constexpr Code mentioned_dll{"mentioned-dll", Severity::warning};
constexpr Code missing_companion{"missing-companion", Severity::warning};
constexpr Code missing_dll{"missing-dll", Severity::error};
constexpr Code missing_export{"missing-export", Severity::error};
constexpr Code missing_folder{"missing-folder", Severity::error};
constexpr Code missing_wheel{"missing-wheel", Severity::error};
constexpr Code mixed_cuda{"mixed-cuda", Severity::error};
constexpr Code mixed_versions{"mixed-versions", Severity::error};
constexpr Code multiple_openmp{"multiple-openmp", Severity::warning};
constexpr Code namespace_package{"namespace-package", Severity::warning};
constexpr Code not_checked{"not-checked", Severity::note};
constexpr Code not_found_by_cmake{"not-found-by-cmake", Severity::error};
constexpr Code not_redistributable{"not-redistributable", Severity::error};
constexpr Code observed_here{"observed-here", Severity::note};
constexpr Code old_driver{"old-driver", Severity::error};
constexpr Code old_runtime{"old-runtime", Severity::warning};
constexpr Code option_ignored{"option-ignored", Severity::warning};
constexpr Code option_unused{"option-unused", Severity::warning};
constexpr Code unmet_requirement{"unmet-requirement", Severity::error};
constexpr Code excluded_dll{"excluded-dll", Severity::note};
constexpr Code no_local_version{"no-local-version", Severity::note};
constexpr Code optional_dll{"optional-dll", Severity::note};
constexpr Code other_cuda{"other-cuda", Severity::warning};
constexpr Code outside_dll{"outside-dll", Severity::error};
constexpr Code program_cannot_start{"program-cannot-start", Severity::warning};
constexpr Code record_rewritten{"record-rewritten", Severity::note};
constexpr Code record_signature_dropped{"record-signature-dropped", Severity::warning};
constexpr Code root_overruled{"root-overruled", Severity::warning};
constexpr Code runtime_breaks_others{"runtime-breaks-others", Severity::warning};
constexpr Code runtime_replaced{"runtime-replaced", Severity::note};
constexpr Code script_failed{"script-failed", Severity::error};
constexpr Code shadowed_dll{"shadowed-dll", Severity::warning};
constexpr Code shared_runtime{"shared-runtime", Severity::note};
constexpr Code signature_dropped{"signature-dropped", Severity::warning};
constexpr Code source_date_clamped{"source-date-clamped", Severity::warning};
constexpr Code split_runtime{"split-runtime", Severity::note};
constexpr Code stale_import_library{"stale-import-library", Severity::warning};
constexpr Code too_large{"too-large", Severity::warning};
constexpr Code unanalysed_dll{"unanalysed-dll", Severity::warning};
constexpr Code undeclared_dependency{"undeclared-dependency", Severity::warning};
constexpr Code unfinished_repair{"unfinished-repair", Severity::error};
constexpr Code unimportable_module{"unimportable-module", Severity::error};
constexpr Code unknown_namespace{"unknown-namespace", Severity::warning};
constexpr Code unknown_toolkit{"unknown-toolkit", Severity::warning};
constexpr Code unpinned_extension{"unpinned-extension", Severity::note};
constexpr Code unreachable_dll{"unreachable-dll", Severity::error};
constexpr Code unread_path{"unread-path", Severity::error};
constexpr Code unusable_folder{"unusable-folder", Severity::warning};
constexpr Code windows_component{"windows-component", Severity::note};
constexpr Code windows_import{"windows-import", Severity::error};
constexpr Code windows_subsystem{"windows-subsystem", Severity::error};
constexpr Code wrong_architecture{"wrong-architecture", Severity::error};
constexpr Code wrong_ordinal{"wrong-ordinal", Severity::error};
constexpr Code wrong_python{"wrong-python", Severity::error};
constexpr Code zip_rewritten{"zip-rewritten", Severity::note};

}  // namespace wheelrepair::codes
