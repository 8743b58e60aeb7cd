"""Time Findry and its peers as whole processes, and print a Markdown table.

python -m benchmarks.indexing --sites JDK LINUX --records CORPUS.jsonl.gz --mail MBOXES --office FOLDER

Each case runs if its collection is given; --only chooses among them. The cases crawl, resync and search use the
first site. --baseline names the `findry` program of another installation, such as the last release, to time beside
this one. The peers are Debian's xapian-omega, recollcmd, notmuch and nginx, and Scrapy from PyPI.
"""

import argparse
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks.processes import Command, Run, best_of, measure
from benchmarks.threads import write_maildir
from tests.support.programs import free_port, wait_for_port

FINDRY = Path(sys.executable).with_name("findry")
# Recoll's helpers need the system's Python, and bytecode is cached as it is for any installed program.
SYSTEM = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
    "PATH": "/usr/bin:/bin"
}
WITHOUT_OCR = SYSTEM | {"PATH": str(FINDRY.parent)}
NGINX = """daemon off; master_process off; pid "{home}/pid"; events {{}}
http {{ include /etc/nginx/mime.types; access_log off; sendfile on;
        server {{ listen 127.0.0.1:{port}; root "{root}"; }} }}"""

Contenders = dict[str, Callable[[], Run]]


class Bench:
    def __init__(self, scratch: Path, rounds: int, baseline: Path | None = None) -> None:
        self._scratch, self._rounds, self._baseline = scratch, rounds, baseline

    def folder(self, site: Path) -> None:
        peers: Contenders = {
            f"omindex {_version('omindex', '--version')}": lambda: measure(
                ["omindex", "--db", self._fresh("omega"), "--url", "/", site], SYSTEM
            )
        }
        self._compare(f"Folder {_name(site)}", peers | self._recoll(site), self._with_and_without_ocr(site))

    def office(self, folder: Path) -> None:
        self._compare("Office files", self._recoll(folder), self._with_and_without_ocr(folder))

    def crawl(self, site: Path) -> None:
        with _nginx(site, self._fresh("nginx")) as url:
            spider: Command = [sys.executable, Path(__file__).with_name("scrapy_spider.py"), url]
            peers: Contenders = {f"Scrapy {version('scrapy')}, fetching only": partial(measure, spider, SYSTEM)}
            self._compare(f"Crawl of {_name(site)}", peers, {"Findry": partial(self._index, url)})

    def mail(self, mailboxes: Path) -> None:
        maildir, config = self._fresh("maildir"), self._scratch / "notmuch.conf"
        write_maildir(sorted(mailboxes.iterdir()), maildir)
        config.write_text(f"[database]\npath={maildir}\n")

        def notmuch() -> Run:
            self._fresh("maildir/.notmuch").rmdir()
            return measure(["notmuch", f"--config={config}", "new", "--quiet"], SYSTEM)

        peers: Contenders = {f"notmuch {_version('notmuch', '--version')}": notmuch}
        self._compare(f"Mail {mailboxes.name}", peers, self._with_baseline(mailboxes))

    def records(self, corpus: Path) -> None:
        files = {count: self._fresh(str(count)) / "records.jsonl" for count in (1, 10_000, 100_000)}
        for count, path in files.items():
            _write_records(corpus, count, path)
        runs = best_of(self._rounds, {f"{count:,}": partial(self._index, path) for count, path in files.items()})
        start, few, many = (run.seconds for run in runs.values())
        _row("Records", "Findry, 1", runs["1"])
        _row("Records", "Findry, 10,000", runs["10,000"])
        whole, running = many / few / 10, (many - start) / (few - start) / 10
        _row("Records", "Findry, 100,000", runs["100,000"], f"each costs {whole:.2f}x; {running:.2f}x without start-up")
        if self._baseline:
            before = best_of(self._rounds, {"": partial(self._index, files[100_000], program=self._baseline)})
            _row("Records", "Findry, baseline, 100,000", before[""])

    def resync(self, site: Path) -> None:
        shutil.copytree(site, copy := self._fresh("copy"), dirs_exist_ok=True)
        pages = sorted(copy.rglob("*.html"))

        def sync_a_change() -> Run:
            with pages[len(pages) // 2].open("a") as page:
                page.write("<p>One more line.")
            return self._findry("sync")

        steps: Contenders = {"first sync": partial(self._index, copy), "nothing changed": partial(self._findry, "sync")}
        runs = best_of(self._rounds, steps | {"one changed file": sync_a_change})
        for name, run in runs.items():
            share = run.seconds / runs["first sync"].seconds
            _row(f"Sync of {_name(site)}", f"Findry, {name}", run, f"{share:.1%} of the first")

    def search(self, site: Path, query: str) -> None:
        self._index(site)
        imports = partial(measure, [sys.executable, "-c", "import numpy"], SYSTEM)
        runs = best_of(5 * self._rounds, {"imports": imports, "search": partial(self._findry, "search", query)})
        case, ratio = f"Search of {_name(site)}", runs["search"].seconds / runs["imports"].seconds
        _row(case, f"import numpy {version('numpy')}", runs["imports"])
        _row(case, f'findry search "{query}"', runs["search"], f"{ratio:.1f}x as long")

    def _compare(self, case: str, peers: Contenders, ours: Contenders) -> None:
        runs = best_of(self._rounds, peers | ours)
        fastest = min(runs[name] for name in peers)
        for name, run in runs.items():
            counted = re.search(r"[\d,]+ (?:documents|pages)", run.output)
            ratios = (
                f"{fastest.seconds / run.seconds:.2f}x as fast, {run.cpu_seconds / fastest.cpu_seconds:.2f}x the CPU"
            )
            speed = ratios if name in ours else ""
            _row(case, name, run, "; ".join(filter(None, [speed, counted and counted[0]])))

    def _recoll(self, folder: Path) -> Contenders:
        def run() -> Run:
            config = self._fresh("recoll")
            (config / "recoll.conf").write_text(f'topdirs = "{folder}"\nloglevel = 1\nnoaspell = 1\n')
            return measure(["recollindex", "-c", config], SYSTEM)

        return {f"recollindex {_version('recollindex', '-h')}": run}

    def _with_and_without_ocr(self, folder: Path) -> Contenders:
        """No peer reads the text in pictures, so the like-for-like run is the one without."""
        ours = self._with_baseline(folder)
        if shutil.which("tesseract", path=SYSTEM["PATH"]):
            ours[f"Findry with Tesseract {_version('tesseract', '--version')}"] = partial(self._index, folder, SYSTEM)
        return ours

    def _with_baseline(self, target: Path) -> Contenders:
        ours: Contenders = {"Findry": partial(self._index, target)}
        if self._baseline:
            ours["Findry, baseline"] = partial(self._index, target, program=self._baseline)
        return ours

    def _index(self, target: Path | str, environment: dict[str, str] = WITHOUT_OCR, program: Path = FINDRY) -> Run:
        return measure([program, "-w", self._fresh("workspace"), "index", target], environment)

    def _findry(self, *arguments: str) -> Run:
        return measure([FINDRY, "-w", self._scratch / "workspace", *arguments], WITHOUT_OCR)

    def _fresh(self, name: str) -> Path:
        shutil.rmtree(folder := self._scratch / name, ignore_errors=True)
        folder.mkdir()
        return folder


@contextmanager
def _nginx(root: Path, home: Path) -> Iterator[str]:
    port = free_port()
    (home / "nginx.conf").write_text(NGINX.format(home=home, port=port, root=root))
    with subprocess.Popen(
        ["/usr/sbin/nginx", "-e", "stderr", "-c", home / "nginx.conf"], stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def _write_records(corpus: Path, count: int, path: Path) -> None:
    """Spread evenly over the corpus. If it is too short, it is repeated, with new ids and titles."""
    with gzip.open(corpus) as lines:
        records = list(map(json.loads, lines))
    step = max(1, len(records) // count)
    with path.open("w") as file:
        for number in range(count):
            lap, index = divmod(number * step, len(records))
            record = records[index]
            renamed = {"_id": f"{record['_id']}-{lap}", "title": f"{record.get('title', '')} {lap}"} if lap else {}
            print(json.dumps(record | renamed), file=file)


def _version(*command: str) -> str:
    said = subprocess.run(command, env=SYSTEM, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    return str(re.findall(r"\d+\.\d+(?:\.\d+)?", said)[0])


def _name(site: Path) -> str:
    return site.parent.name if site.name == "site" else site.name


def _row(case: str, program: str, run: Run, remark: str = "") -> None:
    memory = f"{run.megabytes:,.0f}" if run.seconds > 1 else ""  # Too few samples to tell.
    print(f"| {case} | {program} | {run.seconds:.2f} | {run.cpu_seconds:.2f} | {memory} | {remark} |", flush=True)


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).resolve(strict=True)

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sites", type=absolute, nargs="+", default=[], help="folders of HTML")
    parser.add_argument("--records", type=absolute, help="gzipped JSON Lines with _id, title and text")
    parser.add_argument("--mail", type=absolute, help="a folder of mbox files")
    parser.add_argument("--office", type=absolute, help="a folder of office files and PDFs")
    parser.add_argument("--baseline", type=absolute, help="another installation's findry program")
    parser.add_argument("--query", default="hash map iterator")
    parser.add_argument("--rounds", type=int, default=3)
    names = ["folders", "crawl", "resync", "search", "records", "mail", "office"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), given.rounds, given.baseline)
        cases: dict[str, tuple[Callable[[Path], None], list[Path]]] = {
            "folders": (bench.folder, given.sites),
            "crawl": (bench.crawl, given.sites[:1]),
            "resync": (bench.resync, given.sites[:1]),
            "search": (partial(bench.search, query=given.query), given.sites[:1]),
            "records": (bench.records, [given.records]),
            "mail": (bench.mail, [given.mail]),
            "office": (bench.office, [given.office]),
        }
        print(f"Findry {version('findry')} on {len(os.sched_getaffinity(0))} cores, best of {given.rounds}.\n")
        print("| Case | Program | Seconds | CPU seconds | Peak MB | |\n|---|---|---:|---:|---:|---|")
        for run, collections in map(cases.__getitem__, given.only):
            for collection in filter(None, collections):
                run(collection)


if __name__ == "__main__":
    main()
