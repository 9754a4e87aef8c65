// Prints the page that browser.py opens.
#include <iostream>

#include "analysis/synthetic_maps.hpp"
#include "render/html.hpp"

int main() {
  using namespace heed;
  using namespace heed::inspect;
  using namespace heed::test;
  const std::string markup =
      "</script><script>window.ran=1</script> <img/src=x/onerror=window.ran=1> <!-- &amp; \x1b[31m";
  HtmlPage page;
  page.add(synthetic_maps("a small dog", "ein klein|er Hund", 2, 2), attention_kinds, {}, {});
  page.add(synthetic_maps(markup, markup, 2, 2), attention_kinds, {}, {});
  page.add(synthetic_maps(numbered_words("s", 199), numbered_words("t", 199), 6, 8), attention_kinds, {}, {});
  std::cout << page.document();
  return 0;
}
