"""The kinds of line and attachment in a Claude Code transcript. Of them, few hold a person's or the agent's words."""

from typing import Any

_LINES = """
    user assistant attachment queue-operation system progress summary last-prompt mode permission-mode tag
    custom-title ai-title agent-name agent-color agent-setting pr-link worktree-state bridge-session session-owner
    file-history-snapshot file-history-delta attribution-snapshot content-replacement speculation-accept task-summary
    api-request api-request-blob api-request-route api-request-shape atis-latch isolation-latch cost-state tools-used
    call-started declined-call data-flow-records data-flow-incomplete derived-from ended-by-model memory-mode relocated
    saved_hook_context
""".split()
_ATTACHMENTS = """
    queued_command environment model date date_change session_context instructions credential_org prompt_snapshot
    remote_session_change deferred_tools_delta deferred_tools_record agent_listing_delta agent_mention skill_listing
    dynamic_skill invoked_skills mcp_instructions_delta mcp_resource command_permissions output_style
    output_style_instructions structured_output message_sent_at thinking_display_changed goal_status
    auto_mode auto_mode_exit auto_mode_rules plan_mode plan_mode_exit plan_mode_reentry plan_file_reference
    delegate_mode delegate_mode_exit team_context teammate_mailbox task_status task_progress
    file directory already_read_file compact_file_reference pdf_reference edited_text_file edited_image_file
    read_truncation_notice nested_memory relevant_memories diagnostics opened_file_in_ide selected_lines_in_ide
    todo todo_reminder task_reminder silent_turn_reminder total_tokens_reminder compaction_reminder
    critical_system_reminder token_usage budget_usd max_turns_reached ultrathink_effort ultra_effort_enter
    workflow_keyword_request async_hook_response hook_success hook_additional_context hook_blocking_error
    hook_non_blocking_error hook_error_during_execution hook_cancelled hook_system_message hook_permission_decision
    hook_stopped_continuation
""".split()
_OPERATIONS = ("enqueue", "dequeue", "remove", "popAll", "popOne")


def unknown_kind(line: dict[str, Any]) -> str | None:
    match line:
        case {"type": "attachment", "attachment": {"type": kind}} if kind not in _ATTACHMENTS:
            return f"attachment/{kind}"
        case {"type": "queue-operation", "operation": operation} if operation not in _OPERATIONS:
            return f"queue-operation/{operation}"
    return None if line.get("type") in _LINES else str(line.get("type"))
