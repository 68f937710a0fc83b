"""hypee-stream on several recordings, or on folders of them."""

import os
from contextlib import closing

from tqdm import tqdm

from hypee.commands.stream.common import FILES, broker, setup_of, sum_up
from hypee.commands.stream.options import Options, choices_of, refuse
from hypee.commands.stream.results import Results
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.report import notify
from hypee.sources.recordings import find_recordings
from hypee.streaming.channel import summed
from hypee.streaming.jobs import Jobs
from hypee.streaming.stopping import stoppable

MOST_USUAL_JOBS = 8


def stream_many_files(options: Options, model: Model) -> bool:
    """Whether anything failed."""
    refuse(options, "tag scores plot monitor", "is for one file")
    if options.resume and not options.out:
        raise HypeeError("--resume needs the --out of the run to go on with")
    recordings = find_recordings(options.inputs, bool(options.clips))
    setup = setup_of(options, choices_of(options, model), is_live=False)
    # A run with another track or channel is not one to resume.
    picked = {part: number for part, number in setup.selection._asdict().items() if number}
    results = Results(options, model, setup._replace(options=setup.options | picked), recordings)
    new = [recording for recording in recordings if recording not in results.finished]
    jobs = Jobs(model, setup, options.jobs or min(os.cpu_count() or 1, MOST_USUAL_JOBS))
    stats, cpu_seconds, failed, unsaved = summed([]), 0.0, 0, 0
    with stoppable(jobs.stop):
        with (
            broker(options, model, setup.choices, [FILES]) as mqtt,
            tqdm(recordings, unit="file", disable=None, leave=False) as progress,
            closing(jobs.outcomes(new)) as played,
        ):
            for recording in progress:
                if recording in results.finished:
                    outcome = results.finished[recording]
                elif next_outcome := next(played, None):
                    outcome = next_outcome
                    if mqtt:
                        mqtt.write(outcome.reports)
                else:
                    break
                with tqdm.external_write_mode():
                    if error := results.add(recording, outcome) or outcome.error:
                        notify(error)
                stats = summed([stats, outcome.stats])
                cpu_seconds += outcome.cpu_seconds
                failed, unsaved = failed + bool(error), unsaved + outcome.unsaved_clips
                if outcome.was_stopped:
                    break
        if failed:
            notify(f"{failed} of {len(recordings)} files failed")
        sum_up(options, stats, cpu_seconds, is_empty=results.is_empty, unsaved_clips=unsaved)
    return bool(failed or (mqtt and mqtt.outlet.dropped))
