"""Write tests/tokenize/expected/chat.json: what `transformers` renders from a few templates.

    python3 tools/reference/chat_values.py

The templates are synthetic, and use what the published ones do. Needs transformers and jinja2.
"""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import render_jinja_template

MESSAGES = [
    {"role": "system", "content": "  Be brief.\u00a0\n"},
    {"role": "user", "content": 'Grüße, "世界" {{ 1 }}\t\\'},
    {"role": "assistant", "content": "<plan>\nhm\n</plan>\n\nHello."},
    {"role": "user", "content": ""},
]
TEMPLATES = [
    "{{ bos_token }}{% for m in messages %}{{ '[' + m['role'] + ']\n' + m.content | trim + eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]\n{% endif %}\n",
    # White space.
    "a\n  {% if true %}\n b \n\t{% endif %}\nc {% if 1 %} d{% endif %} \n {{ 1 }}\n\n",
    "a \n {{- 1 -}} \n b {#- c -#} d\n  {# e #}\n  {%+ if 1 +%}\n f\r\n{%- endif -%}\r\n {x} {",
    # Literals.
    r"""{{ 'a\n\t\'\\' "b\"" '\x41\u00e9\U0001F600\d' }}{{ '}}' }}{{ {'a': {'b': 1}}['a'].b }}{{ none }}{{ True }}""",
    # Operators.
    "{{ 1 + 2 * 3 - -4 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 7 % -3 }} {{ 'ab' * 2 ~ 1 ~ nothing }} "
    "{{ ([1] + [2]) | last }}",
    "{{ 1 < 2 }}{{ 2 <= 1 }}{{ 'b' >= 'a' }}{{ (1 == 1) != (0 % 2 == 0) }}{{ not 1 == 2 }}{{ [1, 'a'] == [1, 'a'] }}",
    "{{ '' or 'b' }}{{ 0 and nothing.x }}{{ 'a' if 0 else 'b' if 0 else 'c' }}{{ 'd' if 0 }}{{ 'ü' in 'Grüße' }}"
    "{{ 'role' in messages[0] }}{{ 'x' not in ('y', 'z') }}{{ 1 in nothing }}",
    "{{ messages[-1].role }}{{ messages[9] }}{{ messages[0].no }}{{ 'aüb'[1] }}{{ 'aübc'[::-1] }}{{ 'abcdef'[1:-1:2] }}"
    "{{ messages[1:] | length }}{{ messages[:-9] | length }}{{ (messages[9::-2] | first).role }}{{ tools is none }}",
    # Scopes and loops.
    "{% set a = 1 %}{% set n = namespace(b=0) %}{% for i in range(3) %}{% set a = a + 1 %}{% set n.b = n.b + a %}"
    "{{ a }}{% endfor %}{{ a }}{{ n.b }}{{ i is defined }}{% if 1 %}{% set c, d = 4, 5 %}{% endif %}{{ c }}{{ d }}",
    "{% for m in messages if m.role != 'system' %}{{ loop.index0 }}{{ loop.index }}{{ loop.first }}{{ loop.last }}"
    "{{ loop.length }}{{ loop.revindex }}{{ loop.previtem is defined and loop.previtem.role }};{% endfor %}",
    "{% for i in range(9, 0, -1) %}{% if i is even %}{% continue %}{% elif i == 3 %}{% break %}{% else %}"
    "{% for c in 'xy' %}{{ c }}{% break %}{% endfor %}{% endif %}{{ i }}{% endfor %}"
    "{% for x in [] %}{% else %}!{% endfor %}",
    "{% macro f(n, end='.') %}{{ n }}{{ i }}{{ f(n - 1, end=end) if n else end }}{% endmacro %}"
    "{% for i in [7] %}{{ f(2) }}{{ f(0, '!') }}{% endfor %}{% set b %} x {% endset %}{{ b | trim }}"
    "{% generation %}g{% endgeneration %}",
    # Methods, filters and tests.
    "{% set c = messages[2].content %}{{ c.split('</plan>')[0].rstrip('\\n').split('<plan>')[-1].lstrip('\\n') }}"
    "{{ c.startswith('<plan>') }}{{ c.endswith(('a', '.')) }}{{ c.split() | join('_') }}{{ c.replace('l', 'L', 2) }}"
    "[{{ '  '.strip() }}{{ ' a '.lstrip() }}{{ 'üaü'.strip('ü') }}{{ '-'.join(['a', 'b']) }}]",
    "{{ 'éA' | upper }}{{ 'ÉA' | lower }}{{ 'éA' | capitalize }}{{ 'é' | length }}{{ no | default('d') }}"
    "{{ '' | default('e', true) }}{{ 1 | string + 'a' }}{{ messages[0].get('a') }}{{ messages[0].get('a', 2) }}"
    "{% for k, v in messages[3].items() %}{{ k }}={{ v }}{% endfor %}",
    "{{ messages | selectattr('role', 'equalto', 'user') | list | length }}{{ [0, 1, 2] | select | join }}"
    "{{ messages | rejectattr('content') | map(attribute='role') | join }}{{ 'y' if [] | select else 'n' }}",
    "{{ messages | tojson }}{{ {'a': [1, none, true, []], 'b': {}} | tojson(indent=2) }}",
    "{% for v in [no, none, false, 1, 'a', [], {}] %}{{ v is defined }}{{ v is none }}{{ v is false }}{{ v is number }}"
    "{{ v is string }}{{ v is not mapping }}{{ v is iterable }}{{ v is sequence }};{% endfor %}",
    "{{ strftime_now is defined }}{{ strftime_now('%Y') | length }}{% if tools %}{{ tools | dictsort }}{% endif %}",
    "{{ messages.0.role }} {{ 1 <= 2 < 3 }} {{ 1 < 3 < 2 }} {{ 0 < messages | length <= 4 }}",
    # Fractions.
    "{{ 0.5 }} {{ 1.0 }} {{ 1e3 }} {{ 2.5e-7 }} {{ 7 / 2 }} {{ 4 / 2 }} {{ 0.1 + 0.2 }} {{ -7.5 // 2 }} {{ -7.5 % 2 }} "
    "{{ 1 < 1.5 }}{{ 2.0 == 2 }}{{ 0.0 or 'z' }}{{ 1.5 is float }}{{ [0.25] | tojson }} {{ 2.675 | round(2) }}",
    "{{ '42' | int + 1 }} {{ ' -3.9 ' | int }} {{ 'x' | int }} {{ 'x' | int(7) }} {{ none | int }} {{ true | int }} "
    "{{ (5 / 2) | int }} {{ '1.5' | float }} {{ 2 | float }} {{ 2.5 | round }} {{ 3 | round }}",
    # Formats.
    "{{ '%s: %d%%' % ('é', 3.7) }} {{ '%5s|%-5s|%03d|%.2f' % ('a', 'b', 7, 0.125) }} {{ '%s' % none }} "
    "{{ '%(a)s' % {'a': 1} }} {{ '%s-%s' | format(1, 'b') }}",
    "{{ '{} and {}'.format('a', 1) }} {{ '{1}{0}{n}{{}}'.format('a', 'b', n=none) }} "
    "{{ '{:>4}|{:03d}|{:.1f}'.format('a', 7, 2) }}",
    '{{ "it\'s a wELL-known (éa)b_c" | title }} {{ "it\'s a wELL-known b_c".title() }}',
    "{% set c = 'Grüße, Grüße' %}{{ c.find('ß') }} {{ c.find('x') }} {{ c.find('ü', 3) }} {{ c.rfind('üß') }} "
    "{{ c.find('e', -3) }} {{ c.rfind('G', 0, 5) }} {{ c.find('') }} {{ c.rfind('') }}",
    "{% set c = 'a\\n\\nb\\n' %}{{ c | indent }}|{{ c | indent(2, true) }}|{{ c | indent('> ', blank=true) }}",
    "a\n  {% raw %}\n{{ x }} {% if %}\n  {% endraw %}\nb {%- raw -%} {# c #} {%- endraw -%} d{% raw %}{% endraw %}",
]

cases = [
    {
        "template": template,
        "text": render_jinja_template(
            [MESSAGES], chat_template=template, add_generation_prompt=True, bos_token="<s>", eos_token="</s>"
        )[0][0],
    }
    for template in TEMPLATES
]
out = Path(__file__).resolve().parents[2] / "tests/tokenize/expected/chat.json"
out.write_text(json.dumps({"messages": MESSAGES, "cases": cases}, ensure_ascii=False, indent=0) + "\n")
