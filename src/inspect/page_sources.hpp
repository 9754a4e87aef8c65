// The files of the folder `page`, which the build embeds.
#pragma once

#include <string_view>

namespace heed {

extern const std::string_view page_html;
extern const std::string_view page_css;
extern const std::string_view page_scripts;

}  // namespace heed
