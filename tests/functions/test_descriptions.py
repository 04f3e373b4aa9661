"""The descriptions that a model gets from docstrings and annotations."""

import json

import pytest

STYLES = {
    "google": "Add.\n\n  Args:\n    a (int): The\n      first.\n\n  Returns:\n    Sum.",
    "google, tight": "Add.\n    Args:\n        a: The first.\n    Returns:\n        Sum.\n    ",
    "google, loose": "\n    Add.\n\n    Arguments:\n\n        a: The first.\n    ",
    "google, tabs": "Add.\n\n\tKeyword Args:\n\t\ta: The first.\n\t",
    "numpy": "Add.\n\n    Parameters\n    ----------\n    b, a : int\n        The first.\n"
    "\n    Returns\n    -------\n    int\n        Sum.",
    "sphinx": "Add.\n\n    :param int a: The\n        first.\n    :returns: Sum.\n    :rtype: int",
    "sphinx, tight": "Add.\n    :param a: The first.\n    :type a: int\n    :raises OSError: No.",
}


def described(schema):
    properties = schema["properties"].items()
    return {name: " ".join(one.get("description", "").split()) for name, one in properties}


@pytest.mark.parametrize("style", STYLES)
def test_docstring_styles(functions, style):
    package = functions(f'def add(a: int):\n    """{STYLES[style]}"""\n')
    assert package.definitions["add"]["description"] == "Add."
    assert described(package.parameters("add")) == {"a": "The first."}


@pytest.mark.parametrize("start", ["", "\n    "])
def test_a_docstring_with_only_an_args_section(functions, start):
    package = functions(f'def add(a: int):\n    """{start}Args:\n        a: The first.\n    """\n')
    assert described(package.parameters("add")) == {"a": "The first."}


def test_prose_with_a_colon_is_kept(functions):
    package = functions('''
        def add(a: int):
            """Add.

            Note:
                It is slow.

            Use it when:
                - adding
            """
    ''')
    text = " ".join(package.definitions["add"]["description"].split())
    assert text == "Add. Note: It is slow. Use it when: - adding"


def test_a_description_in_an_annotation_overrides_the_docstring(functions):
    package = functions('''
        from typing import Annotated
        from pydantic import Field
        from typing_extensions import Doc

        Id = Annotated[int, "General."]

        def f(
            a: Annotated[Id, "Particular."],
            b: Annotated[int, Doc("Doc.")] | None,
            c: int = Field(description="Field."),
        ):
            """Args:
                a: Ignored.
                c: Ignored.
            """
    ''')
    assert described(package.parameters("f")) == {"a": "Particular.", "b": "Doc.", "c": "Field."}


@pytest.mark.parametrize(
    "head", ["@dataclass\nclass C:", "class C(BaseModel):", "class C(TypedDict):"]
)
def test_fields_are_described(functions, head):
    package = functions(
        "from dataclasses import dataclass\nfrom typing import Annotated\n"
        "from pydantic import BaseModel\nfrom typing_extensions import TypedDict\n"
        f'{head}\n    """A thing.\n\n    Attributes:\n        a: One.\n    """\n'
        '    a: int\n    b: Annotated[int, "Two."]\n'
        "def f(c: C): ...\n"
    )
    text = json.dumps(package.parameters("f"))
    assert all(f'"description": "{words}"' in text for words in ("A thing.", "One.", "Two."))


def test_numbered_enums_name_their_members(functions):
    package = functions("""
        from tests.functions.shapes import Access, Level
        def f(level: Level, access: Access): ...
    """)
    text = json.dumps(package.parameters("f"))
    assert "1 = LOW, 2 = HIGH" in text
    assert "A sum of any of 1 = READ, 2 = WRITE" in text


def test_a_decimals_digit_limits_are_in_its_description(functions):
    package = functions("""
        import pydantic
        def f(amount: pydantic.condecimal(max_digits=5, decimal_places=2)): ...
    """)
    assert "At most 5 digits and 2 decimal places." in json.dumps(package.parameters("f"))


def test_a_discriminator_with_a_default_cannot_be_null(functions):
    package = functions("""
        from tests.functions.shapes import Pet
        def f(pet: Pet): ...
    """)
    with pytest.raises(ValueError, match="pet"):
        package.toolset().encode("f", {"pet": {}})
