import json

import pytest

from findry.extract.dates import parse_date
from findry.model import Contributor
from findry.text.markdown import to_markdown
from tests.support.reading import FOLDER, read_one


def test_markup_is_gone_and_headings_open_as_on_github():
    document = read_one("a.md", "# Leave & pay\n\nIt is **paid**.\n\n## FAQ\n\n## FAQ\n\n## Own {#mine}\n")
    assert (document.type, document.title) == ("markdown", "Leave & pay")
    assert document.text == "Leave & pay\nIt is paid.\nFAQ\nFAQ\nOwn"
    assert [each.fragment for each in document.sections] == ["leave--pay", "faq", "faq-1", "mine"]


@pytest.mark.parametrize(
    ("source", "text", "styled"),
    [
        ("Do not, **not** *ever*, run `a  b`", "Do not, not ever, run a b", ["strong 8 11", "em 12 16", "code 22 25"]),
        ("- [See **it**](b.md) **and `x`**", "See it and x", ["strong 4 6", "strong 7 11", "code 11 12"]),
        ("| a | b |\n|-|-|\n| [c](b.md) | **d** |", "a\tb\nc\td", ["strong 2 3"]),
        ("# **Top**\n\n```\n**a**\n```", "Top\n**a**", []),
        ("a <b> b </b> c <b></b>", "a b c", []),
    ],
)
def test_bold_italic_and_code_are_kept_beside_the_text(source, text, styled):
    document = read_one("a.md", source)
    assert document.text == text
    assert [f"{each.kind} {each.start} {each.end}" for block in document.blocks for each in block.styles] == styled


def test_a_link_for_skipping_the_menu_is_not_text():
    assert read_one("a.html", '<a href="#main">Skip to main content</a><p>Tides</p>').text == "Tides"


def test_links_count_whether_marked_up_or_bare():
    document = read_one("a.md", "See [the form](forms/b.md#top).\n\nRates are at https://example.org/rates.")
    assert document.links == [
        (f"{FOLDER}forms/b.md", "the form"),
        ("https://example.org/rates", "Rates are at"),
    ]


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: 'Leave: rules'\nauthor: Ann\ndate: 2024-03-04\ntags: [hr, pay]\nteam: People\n---\n",
        "\ufeff---\r\nTitle: Leave: rules\r\nauthor: Ann\r\ndate: 2024-03-04\r\n"
        "tags: hr, pay\r\nteam: People\r\n---\r\n",
        '+++\ntitle = "Leave: rules"\nauthors = ["Ann"]\ndate = 2024-03-04\n'
        'tags = ["hr", "pay"]\nteam = "People"\n+++\n',
    ],
)
def test_front_matter_is_metadata(front):
    document = read_one("a.md", f"{front}# Intro")
    assert (document.title, document.text, document.subject) == ("Leave: rules", "Intro", "hr, pay")
    assert (document.people, document.date) == ([Contributor("Ann")], parse_date("2024-03-04"))
    assert document.fields == {"team": ["People"]}


def test_settings_for_a_site_generator_are_no_fields():
    settings = "hide: [toc]\nlayout: page\nsidebar_position: 2\nhero: /img/quay.PNG?v=2\nteam: People"
    document = read_one("a.md", f"---\n{settings}\n---\nText")
    assert (document.fields, document.text) == ({"team": ["People"]}, "Text")


def test_text_between_two_rules_is_not_lost_as_front_matter():
    assert read_one("a.md", "---\nJust words.\n\n---\nMore").text == "Just words.\nMore"


@pytest.mark.parametrize("tag", ["title", "script", "style", "iframe"])
def test_a_tag_named_in_prose_does_not_hide_the_rest(tag):
    assert read_one("a.md", f"Set the <{tag}> first.\n\nThen save.").text.endswith("first.\nThen save.")


def test_a_notebook_gives_its_prose_code_and_output():
    table = "<style>td {}</style><table><tr><th><th>State\n\n<tr><th>0<td>Tasmania</table>"
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[1mdone"]},
        {"data": {"text/html": table, "text/plain": "State Tasmania"}},
        {"data": {"image/png": "iVBORw0KGgo", "text/plain": ["<Figure size 640x480>"]}},
        {"ename": "KeyError", "evalue": "'month'", "traceback": ["..."]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Churn\n", "By month"]},
        {"cell_type": "code", "source": "# load\nplot(churn)", "outputs": outputs},
    ]
    document = read_one("a.ipynb", json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}}))
    assert document.title == "Churn"
    assert document.text == "Churn\nBy month\n# load\nplot(churn)\n100%\ndone\n\tState\n0\tTasmania\nKeyError: 'month'"
    assert document.blocks[2].marker == "python"


def test_structure_survives_reading_and_writing():
    source = f"""## See [the rules]({FOLDER}rules.md#pay)

2. Ask [here](#faq), not here
    - ☑ In writing

    Then wait.

| Name | Taken | Left |
| --- | --- | --- |
| [A](mailto:a@example.org) |  | 28 |
| B | 28 |  |

```yaml
a:
  b: {{{{ kept }}}}
```

> > No."""
    assert to_markdown(read_one("a.md", source.replace(FOLDER, "").replace("☑", "[x]"))) == source


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ('See [leave]({% page "/leave/#pay" %}).', "See [leave](https://intranet.example/leave/#pay)."),
        ('See [it]({{< ref "b.md" >}}).', f"See [it]({FOLDER}b.md)."),
        ("See [it]({{ site.baseurl }}/b).", "See [it](https://intranet.example/b)."),
        ('Ask in {% channel\n"help-desk" %}.', "Ask in help-desk."),
        ('{% if a == "b" %}Hello {{ user | default: "x" }}{% endif %}{% include "foot.html" %}', "Hello"),
        ("A{% comment %}\n\nsecret\n{% endcomment %}{# note #}{: .wide}", "A"),
        ('{{% note %}}Mind{{% /note %}} {{< figure src="a.png" caption="the gap" >}}', "Mind the gap"),
        ("Write `{{ name }}` or {% raw %}{{ x }}{% endraw %}", "Write {{ name }} or {{ x }}"),
        ("{% highlight ruby %}\nputs 1\n{% endhighlight %}", "```ruby\nputs 1\n```"),
        (":::tip Save first\nThen go.\n:::", "Save first\n\nThen go."),
        ('!!! note "Save first"\n\n    Then go.', "Save first\n\nThen go."),
        (
            "import Tab from 'tab';\n\n<Tab items={[{a: 1 > 0}]} label=\"Mac\">\n\nGo{props.x}\n</Tab>",
            "Mac\n\nGo",
        ),
    ],
)
def test_template_markup_never_reaches_the_text(source, written):
    assert to_markdown(read_one("a.md", source)) == written
