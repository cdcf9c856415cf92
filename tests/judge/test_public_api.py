"""The judge kit uses DeepEval as any user's code could. import-linter cannot see into another package."""

import ast

from sandbox import REPOSITORY

PUBLIC = {
    "deepeval.errors": {"MissingTestCaseParamsError"},
    "deepeval.metrics": {"BaseConversationalMetric", "BaseMetric"},
    "deepeval.metrics.utils": {"initialize_model"},
    "deepeval.models": {"DeepEvalBaseLLM"},
    "deepeval.test_case": {"ConversationalTestCase", "LLMTestCase", "MLLMImage"},
}


def nodes():
    for file in (REPOSITORY / "deepeval_ext" / "judge").glob("*.py"):
        yield from ast.walk(ast.parse(file.read_text(encoding="utf-8")))


def test_only_public_names_are_imported():
    imported = {}
    for node in nodes():
        if isinstance(node, ast.Import):
            assert all(alias.name.partition(".")[0] != "deepeval" for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "deepeval":
            imported.setdefault(node.module, set()).update(alias.name for alias in node.names)
    assert imported == PUBLIC


def test_no_private_attribute_is_used_but_the_kits_own():
    private = {n.attr for n in nodes() if isinstance(n, ast.Attribute) and n.attr[0] == "_" and n.attr[-1] != "_"}
    methods = {n.name for n in nodes() if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)}
    assigned = {n.attr for n in nodes() if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    assert private - methods - assigned == {"_get_ls_params"}  # LangChain's
