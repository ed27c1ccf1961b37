"""The questions by name, and all the tables that they and the methods make."""

from ldp.engine.methods import METHODS
from ldp.engine.questions.mean_time import MEAN_TIME

QUESTIONS = {question.name: question for question in (MEAN_TIME,)}

TABLES = {table.name: table for owner in (*QUESTIONS.values(), *METHODS.values()) for table in owner.tables}  # type: ignore[attr-defined]
