"""``identify``."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import click

import facerec
from facerec import progress
from facerec_cli import answers, console, options

_MOST_EXPLAINED = 12
_FOLDER = click.Path(file_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("identify")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("sources", nargs=-1, metavar="(IMAGE | FOLDER | VIDEO | URL | -)...")
@click.option("--camera", type=click.IntRange(0, 99), metavar="N", help="Watch camera N, from 0.")
@click.option("--top", type=click.IntRange(1), default=3, help="How many candidates to list.")
@click.option("--false-accept-rate", type=options.Rate(), help="In place of the model's.")
@click.option(
    "--explain",
    type=_FILE,
    metavar="FILE.png",
    help=f"Draw why the first {_MOST_EXPLAINED} faces got their answers.",
)
@click.option("--annotate", type=_FOLDER, metavar="DIR", help="Draw the names on copies.")
@click.option("--into", type=_FOLDER, metavar="DIR", help="Copy photos into a folder a person.")
@click.option("--csv", type=_FILE, metavar="FILE.csv", help="Write a row for each face.")
@options.force
@options.probe_options
@options.running_options
@options.as_json
def command(
    model: Path,
    sources: tuple[str, ...],
    camera: int | None,
    explain: Path | None,
    annotate: Path | None,
    into: Path | None,
    csv: Path | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Name the faces in photos and videos, or say "unknown".

    A score is the estimated share of strangers who match worse. At a false-accept rate of 1%, a
    face is named from 0.99 up. With -, paths are read from standard input and answered at once.

    \b
    Example:
      facerec identify team.facerec party.jpg --annotate named/
      facerec identify team.facerec holiday/ --into sorted/ --csv faces.csv
      facerec identify team.facerec clip.mp4
    """
    if not sources and camera is None:
        raise click.UsageError("Name an image, a folder, a video or a URL, or pass --camera.")
    inputs = [str(model), *sources]
    if explain:
        from facerec_cli import explanation

        explanation.check_target(explain, inputs, force)
    if csv:
        from facerec_cli import face_table

        face_table.check_target(csv, inputs, force)
    for folder in filter(None, (annotate, into)):
        options.check_folder(folder, sources if folder is into else ())
    run = _Run(facerec.Recognizer.load(model), settings, as_json, annotate, into, set(sources))
    with ExitStack() as stack:
        if csv:
            run.add_row = stack.enter_context(face_table.face_table(csv))
        for is_apart, same in groupby(sources, lambda one: one == "-" or facerec.is_video(one)):
            if not is_apart:
                run.photos(list(same))
                continue
            for source in same:
                if source == "-":
                    run.photos(options.input_lines())
                else:
                    run.video(source)
        if camera is not None:
            run.video(camera)
    if explain and run.explained:
        explanation.draw_explanations(explain, run.recognizer, run.explained)
    if run.counts["unread"]:
        console.note(f"{run.counts['unread']:,} could not be used; the results say why.")
    if run.counts["failed"] or (run.counts["unread"] and not run.counts["answered"]):
        raise click.exceptions.Exit(1)


@dataclass
class _Run:
    recognizer: "facerec.Recognizer"
    settings: dict[str, Any]
    as_json: bool
    annotate: Path | None
    into: Path | None
    named: set[str]
    add_row: Callable[["facerec.Match"], None] | None = None
    explained: list["facerec.Match"] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    stopped: threading.Event = field(default_factory=threading.Event)

    def photos(self, sources: Iterable[str]) -> None:
        folders = filter(None, (self.annotate, self.into))
        ours = [folder.resolve() for folder in folders if not options.held_in(folder, self.named)]
        with progress.task("Identifying") as advance:
            for matches in self.recognizer.stream_images(sources, **self.settings):
                path = matches[0].path
                # A folder of copies may lie inside the folder that is read.
                is_read = ours and not matches[0].is_unread
                if is_read and any(map(Path(path).resolve().is_relative_to, ours)):
                    continue
                self._report(matches, in_words=True)
                if self.annotate and any(match.box for match in matches):
                    from facerec_cli.annotate import annotate_photo

                    annotate_photo(self.annotate, matches)
                if self.into:
                    facerec.sort_into(self.into, matches)
                advance(1)

    def video(self, source: str | int) -> None:
        """Who appears when. Ctrl-C ends it like the end of the video."""
        if self.stopped.is_set():
            return
        settings = {
            key: self.settings[key] for key in ("top", "false_accept_rate", "detector_file")
        }
        name = facerec.shown_name(source)
        try:
            with ExitStack() as stack:
                video = facerec.open_video(source)
                stack.enter_context(_until_interrupted(self.stopped))
                frames = stack.enter_context(closing(self.recognizer.watch(video, **settings)))
                seen = facerec.appearances(self._followed(video, frames, stack))
        except facerec.DataError as error:
            self.named.add(name)
            self._report([facerec.Match(name, error=str(error))], in_words=True)
            return
        self.counts["answered"] += 1
        for line in answers.timeline(name, seen) if not self.as_json else ():
            console.say(line)

    def _followed(
        self, video: "facerec.Video", frames: Iterable["facerec.Frame"], stack: ExitStack
    ) -> Iterator["facerec.Match"]:
        record, announced = None, set()
        advance = stack.enter_context(progress.task(f"Watching {video.name}", video.frame_count))
        for frame in frames:
            self._report(frame.matches, in_words=False)
            for match in frame.matches if not (video.frame_count or self.as_json) else ():
                if match.label is not None and match.track not in announced:
                    announced.add(match.track)
                    console.note(
                        console.plain(f"{answers.clock(frame.time)} {match.label} is here")
                    )
            if self.annotate:
                from facerec_cli.annotate import annotated_video

                record = record or stack.enter_context(annotated_video(self.annotate, video))
                record(frame)
            advance(1)
            yield from frame.matches
            if self.stopped.is_set():
                return

    def _report(self, matches: Sequence["facerec.Match"], in_words: bool) -> None:
        for match in matches:
            if self.as_json:
                console.say_json(match.to_json(), indent=None)
            elif in_words:
                where = f" at {match.box}" if len(matches) > 1 and match.box else ""
                console.say(f"{match.path}{where}: {answers.describe(match)}")
            if self.add_row:
                self.add_row(match)
            self.counts["unread" if match.is_unread else "answered"] += 1
            self.counts["failed"] += match.is_unread and match.path in self.named
            if not match.error and len(self.explained) < _MOST_EXPLAINED:
                shown = {(each.path, each.track) for each in self.explained if each.track}
                self.explained += [match] * ((match.path, match.track) not in shown)


@contextmanager
def _until_interrupted(stopped: threading.Event) -> Iterator[None]:
    """The first Ctrl-C sets ``stopped``, so that files are finished. A second one ends at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.getsignal(signal.SIGINT)

    def stop(*_: object) -> None:
        stopped.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
