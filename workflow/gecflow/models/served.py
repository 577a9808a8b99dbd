"""A model behind a server that speaks OpenAI's chat protocol, such as vLLM, llama.cpp or a paid one."""

import json
import os
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from gecflow.errors import GecflowError
from gecflow.files import sole_writer
from gecflow.hashes import digest
from gecflow.models.subwords.prompt import given_prompt, parse_prompt
from gecflow.text.answers import NoAnswer, Reply

if TYPE_CHECKING:
    from openai import OpenAI

DEFAULT_PROMPT = "{examples}Correct the grammar of this sentence, and reply with the corrected sentence alone: {source}"
_MOST_REPLY_TOKENS = 1024
_FAULTS = {"length": NoAnswer.CUT_OFF, "content_filter": NoAnswer.REFUSED}
_LINE_START = b'{"request": "'

# The parameters of one request, with its messages.
Parameters = dict[str, Any]


class Server(BaseModel):
    """A bare string in YAML stands for the address."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: str = Field(description="The address before /chat/completions, such as http://localhost:8000/v1.")
    key_variable: str = Field(
        default="OPENAI_API_KEY",
        description="The environment variable that holds its key, if it needs one.",
    )
    parallel: int = Field(default=8, ge=1, le=1000, description="The number of requests that run at once.")
    retries: int = Field(default=5, ge=0, description="How often a request that fails is sent again.")
    options: dict[str, JsonValue] = Field(
        default_factory=dict,
        description="Further parameters of each request, such as max_completion_tokens. With null, one is left out.",
    )

    @property
    def is_on_this_machine(self) -> bool:
        host = urlsplit(self.url).hostname
        with suppress(ValueError):
            return host == "localhost" or ip_address(str(host)).is_loopback
        return False

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_address(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @field_validator("url")
    @classmethod
    def _check_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an address such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:  # the address is written to records
            raise ValueError("must hold no password or query; put the key in the variable OPENAI_API_KEY")
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("key_variable")
    @classmethod
    def _check_variable(cls, name: str) -> str:
        if not (name.isidentifier() and name.isupper()):
            raise ValueError("must be the name of a variable, such as OPENAI_API_KEY, and never the key itself")
        return name

    @field_validator("options")
    @classmethod
    def _check_options(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for key in ("model", "messages", "n", "stream", "seed", "temperature", "top_p"):
            if options.get(key) is not None or (key in options and key in ("model", "messages")):
                raise ValueError(f"gecflow sets {key} itself")
        return options


class ServedModel:
    """`name` is the server's name for the model.

    With `replies`, each reply is added to that file as it comes, and no request is sent twice. A server may put other
    weights behind a name, so a new `revision`, which can be any text, asks everything anew.
    """

    def __init__(
        self,
        server: Server | str,
        name: str,
        *,
        prefix: str | None = None,
        prompt: str | None = None,
        revision: str | None = None,
        replies: Path | None = None,
        reads_prose: bool = True,
    ) -> None:
        self.server, self.name, self._revision = Server.model_validate(server), name, revision
        self.prompt = given_prompt(prefix, prompt) or parse_prompt(DEFAULT_PROMPT)
        self.reads_prose = reads_prose
        self._file = Path(replies) if replies else None
        self._known = dict(_read_replies(self._file)) if self._file and self._file.exists() else {}

    def ask(self, requests: Sequence[Parameters]) -> Generator[Reply, None, None]:
        """A reply for each request, in order. If one fails for good, no more are sent, and none that came is lost."""
        from openai import DefaultHttpxClient, OpenAI

        bodies = [self._body(request) for request in requests]
        keys = [digest([self.server.url, self._revision, body]) for body in bodies]
        # A proxy or a redirect could take the text to another machine than the one that was named.
        connection = DefaultHttpxClient(follow_redirects=False, trust_env=not self.server.is_on_this_machine)
        options: dict[str, Any] = {"base_url": self.server.url, "max_retries": self.server.retries}
        failures: list[GecflowError] = []

        def send(key: str, body: Parameters) -> None:
            if failures:
                raise failures[0]
            try:
                self._keep(key, self._reply(client, body))
            except GecflowError as failure:
                failures.append(failure)
                raise

        with (
            OpenAI(api_key=self._key or "none", http_client=connection, **options) as client,
            ThreadPoolExecutor(self.server.parallel) as pool,
        ):
            missing = {key: body for key, body in zip(keys, bodies, strict=True) if key not in self._known}
            sent = {key: pool.submit(send, key, body) for key, body in missing.items()}
            try:
                for key in keys:
                    if key in sent:
                        sent[key].result()
                    yield self._known[key]
            finally:
                pool.shutdown(cancel_futures=True)

    @property
    def _key(self) -> str:
        return os.environ.get(self.server.key_variable, "").strip()

    def _body(self, request: Parameters) -> Parameters:
        body = {"model": self.name, "max_completion_tokens": _MOST_REPLY_TOKENS} | request | self.server.options
        return {key: value for key, value in body.items() if value is not None}

    def _reply(self, client: "OpenAI", body: Parameters) -> Reply:
        from openai import OpenAIError

        try:
            choice = client.chat.completions.create(model=self.name, messages=[], extra_body=body).choices[0]
            message, reason = choice.message, choice.finish_reason
            if reason not in (None, "stop", *_FAULTS) or not isinstance(message.content or "", str):
                raise ValueError(f"it ended with {reason!r}")
        except OpenAIError as error:
            raise self._failure(f"{error} {error.__cause__ or ''}") from None
        except (AttributeError, TypeError, LookupError, ValueError) as error:
            raise self._failure(f"its answer is not a finished chat completion ({error})") from None
        if message.refusal:
            return Reply(message.refusal, NoAnswer.REFUSED)
        return Reply(message.content or "", _FAULTS.get(reason))

    def _failure(self, cause: str) -> GecflowError:
        cause = " ".join((cause.replace(self._key, "…") if self._key else cause).split())[:300]  # some repeat the key
        kept = f"; the replies so far are kept in {self._file}" if self._file else ""
        return GecflowError(f"{self.server.url}: a request to {self.name} failed: {cause}{kept}")

    def _keep(self, key: str, reply: Reply) -> None:
        self._known[key] = reply
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with sole_writer(self._file, wait=True), open(self._file, "a", encoding="utf-8") as file:
                # The line break comes first, so that a line which a kill cut short spoils no other.
                file.write("\n" + json.dumps({"request": key, **reply._asdict()}))


def _read_replies(path: Path) -> Iterator[tuple[str, Reply]]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not _LINE_START.startswith(line[: len(_LINE_START)]):
            raise GecflowError(f"{path}:{number}: not a file of replies that gecflow wrote; name another")
        with suppress(json.JSONDecodeError):
            row = json.loads(line)
            yield row["request"], Reply(row["text"], row["fault"] and NoAnswer(row["fault"]))
