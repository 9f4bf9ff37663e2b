from skills_ref import ParseError
from skills_ref.parser import parse_frontmatter
from skills_ref.validator import validate_metadata

from skilltune.lint import check_skill
from skilltune.sdk import Sdk

GOOD = "name: demo\ndescription: Does things.\n"


def skill(head=GOOD, body="Text.\n"):
    """With the usual head, the body starts on line 6."""
    return f"---\n{head}---\n\n{body}"


def check(text, resources=(), sdk=None, max_tokens=100_000, folder_name="demo"):
    return check_skill(text, folder_name=folder_name, resources=resources, sdk=sdk or Sdk(), max_tokens=max_tokens)


def found(text, **options):
    return [(problem.rule, problem.severity, problem.line) for problem in check(text, **options)]


def validator_says(text):
    """The reference validator's complaints, the folder's name aside."""
    try:
        return validate_metadata(parse_frontmatter(text.replace("\r\n", "\n").replace("\r", "\n"))[0])
    except (ParseError, AttributeError) as error:
        return [str(error)]
