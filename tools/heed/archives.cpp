// Takes the place of the library's own definition, so that the tool does not link libarchive.
#include "data/archive.hpp"
#include "support/module.hpp"

const heed::ArchiveModule& heed::archive_module() {
  static const void* const table = module_symbol("archive", "heed_archive_1", without_libarchive);
  return *static_cast<const ArchiveModule*>(table);
}
