"""Build the daemon's parts and connect them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from recalld.actions.services import Services
from recalld.app.integrity import back_up_before_migration, refuse_lost_database
from recalld.app.switch_check import SwitchCheck
from recalld.app.upgrades import Upgrades
from recalld.backends.choice import open_backend
from recalld.capture.broker import Subscriber
from recalld.capture.journal import Journal
from recalld.capture.outbox import Outbox
from recalld.capture.spool import Spool
from recalld.config.reloading import Reloader
from recalld.context.builder import ContextBuilder
from recalld.context.injections import InjectionLog
from recalld.context.sessions import Sessions
from recalld.context.standing import StandingSource
from recalld.context.standing_models import StandingModels
from recalld.erasure.displaced import restore_after_withdrawal
from recalld.erasure.eraser import Eraser
from recalld.errors import RecalldError
from recalld.health import Reporter
from recalld.kb.workspaces import Workspaces
from recalld.memory.llm import Llm
from recalld.memory.projects import Projects
from recalld.notes.notebook import Notebook
from recalld.notes.rule_list import RuleList
from recalld.remasking.remasker import Remasker
from recalld.rules.rulebook import Rulebook
from recalld.rules.standing import StandingRules
from recalld.search.semantic import Semantic
from recalld.serve.dashboard.listener import DashboardListener
from recalld.serve.omp.listener import Listener
from recalld.store import operations
from recalld.store.database import DATABASE_FILE, Database
from recalld.upkeep.distilling import Distiller
from recalld.upkeep.jobs import Upkeep
from recalld.upkeep.judging import judge_suggestions
from recalld.upkeep.rehearing import Rehearer
from recalld.upkeep.watch import Watch
from recalld.work.source import ProjectWork

# By name, the work that goes on for as long as the daemon runs.
Tasks = dict[str, Callable[[], Coroutine[Any, Any, None]]]


@asynccontextmanager
async def assembled(home: Path, reloader: Reloader, upgrades: Upgrades) -> AsyncIterator[tuple[Services, Tasks]]:
    settings = reloader.live
    async with AsyncExitStack() as closing:
        db = Database(home / DATABASE_FILE)
        closing.callback(db.close)
        await asyncio.to_thread(refuse_lost_database, home)
        await asyncio.to_thread(back_up_before_migration, home)
        await db.open()
        await db.write(operations.requeue_claimed, 0, "The daemon stopped in the middle of it.")
        semantic = Semantic(settings.now.semantic)
        llm = Llm(db, settings)
        backend = await open_backend(home, db, settings, semantic, llm)
        closing.push_async_callback(backend.close)
        projects, sessions = Projects(db, settings), Sessions(db)
        rulebook, rehearer = Rulebook(db, backend.corrections), Rehearer(db, backend.archive, semantic.priority)
        notebook = Notebook(home, db, settings, semantic, rulebook)
        rule_list = RuleList(db, settings, backend, rulebook, notebook)
        judge = partial(judge_suggestions, db, settings, rulebook, llm)
        distiller = Distiller(db, settings, backend, rule_list.standing_in, judge, rehearer.done.wait)
        upkeep = Upkeep(db, settings, backend, semantic.priority, distiller, notebook.audit)
        outbox = Outbox(db, settings, backend, partial(restore_after_withdrawal, db, upkeep.curator))
        journal = Journal(db, settings, projects, outbox, semantic.priority)
        spool = Spool(home, journal)
        workspaces = Workspaces(home, settings, semantic)
        closing.push_async_callback(workspaces.close)
        rules, models = StandingRules(settings, rulebook), StandingModels(settings, backend.models)
        sources: dict[str, StandingSource] = {"rules": rules, "notes": notebook, "models": models}
        work = ProjectWork(db, settings, backend)
        context_builder = ContextBuilder(settings, backend, sessions, sources, work)
        injections = InjectionLog(home, db)
        writer_locks = [outbox.lock, backend.server.erasure.lock] if backend.server else [outbox.lock]
        eraser = Eraser(
            home, db, backend, rulebook, notebook.transfer, spool, sessions, injections, upkeep, writer_locks
        )
        await eraser.catch_up()
        with suppress(RecalldError, OSError):  # A full disk must not keep it from starting.
            await notebook.transfer.refile()
        remasker = Remasker(db, semantic.priority, eraser)
        await remasker.catch_up()
        reloader.after_change += [projects.forget_recent, outbox.wake]
        listener, dashboard = Listener(settings), DashboardListener()
        closing.push_async_callback(dashboard.close)
        reporters: list[Reporter] = [
            db,
            journal,
            outbox,
            spool,
            upkeep,
            semantic,
            backend,
            llm,
            projects,
            notebook,
            workspaces,
            eraser,
            remasker,
            reloader,
            SwitchCheck(db, reloader),
            listener,
            upgrades,
        ]
        tasks: Tasks = {
            "journal": journal.run,
            "idle-turns": journal.watch_idleness,
            "spool": spool.run,
            "outbox": outbox.run,
            "backend": backend.run,
            "encoder": semantic.run,
            "sessions": sessions.run,
            "injections": injections.run,
            "workspaces": workspaces.run,
            "erasure": eraser.run,
            "masking": remasker.run,
            "rehearing": rehearer.run,
            "upkeep": upkeep.run,
            "remote-sweep": upkeep.sweep_remote,
            "reload": reloader.run,
            "schedule": upkeep.keep_schedule,
        }
        if settings.now.broker.url:
            subscriber = Subscriber(settings.now.broker, journal)
            reporters.append(subscriber)
            tasks["broker"] = subscriber.run
        watch = Watch(db, reporters)
        tasks["watch"] = watch.run
        services = Services(
            home=home,
            running=upgrades.running,
            settings=settings,
            reloader=reloader,
            dashboard=dashboard,
            db=db,
            semantic=semantic,
            projects=projects,
            sessions=sessions,
            backend=backend,
            context_builder=context_builder,
            injections=injections,
            eraser=eraser,
            outbox=outbox,
            journal=journal,
            spool=spool,
            upkeep=upkeep,
            watch=watch,
            notebook=notebook,
            rulebook=rulebook,
            rule_list=rule_list,
            rehearer=rehearer,
            workspaces=workspaces,
            work=work,
        )
        tasks["compat"] = partial(listener.run, services)
        yield services, tasks
