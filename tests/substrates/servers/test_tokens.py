"""The estimate and the floor, against a real tokenizer that is poor at everything but English."""

import base64
import random

import pytest
from llama_cpp import Llama

from cogg.substrates.dialects.base import Message
from cogg.substrates.servers import tokens
from tests.models import small_model

SAMPLES = {
    "English": "The ferry left the harbour at dawn, and nobody on the quay waved it off. ",
    "German": "Die Fähre verließ den Hafen im Morgengrauen, und niemand am Kai winkte ihr nach. ",
    "Russian": "Паром покинул гавань на рассвете, и никто на причале не помахал ему вслед. ",
    "Chinese": "渡轮在黎明时分离开港口，码头上没有人向它挥手告别。",
    "Hindi": "नौका भोर में बंदरगाह से रवाना हुई और घाट पर किसी ने हाथ नहीं हिलाया। ",
    "Arabic": "غادرت العبارة الميناء عند الفجر ولم يلوح لها أحد على الرصيف. ",
    "emoji": "⛴️🌅👋",
    "JSON": '{"kind":"after","after":"1h30m","at":"2027-03-01T09:00","urgency":0.25},',
    "base64": base64.b64encode(random.Random(0).randbytes(300)).decode(),
}


@pytest.fixture(scope="module")
def tokenizer():
    model = Llama(str(small_model()), vocab_only=True, verbose=False)
    yield model
    model.close()


@pytest.mark.parametrize("name", SAMPLES)
def test_the_real_count_lies_between_the_floor_and_about_the_estimate(tokenizer, name):
    text = SAMPLES[name] * 100
    real = len(tokenizer.tokenize(text.encode(), add_bos=False))
    assert 0.95 * real <= tokens.estimate(text) <= 2.2 * real
    assert not tokens.was_cut([Message("user", text)], real)


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"emoji"}))
def test_a_prompt_read_only_to_a_fifth_of_its_length_was_cut(name):
    text = SAMPLES[name] * 200
    assert tokens.was_cut([Message("user", text)], len(text) // 4 // 5)
