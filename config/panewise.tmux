# panewise for tmux 3.2 or later. `panewise setup` sources a copy from the end of your tmux.conf.
# It adds to your formats, and sourcing it again adds nothing more.
#
# The sidecar only sets user options; these formats decide what shows.
#   pane    @panewise_title, _state, _asking, _suggestion, _subagents, _background, _context, _trouble
#   window  @panewise_window_state, _window_trouble
#   global  @panewise_waiting, @panewise_alert
# A state is waiting, failed, idle or working. @panewise_unseen and @panewise_window_unseen are 1
# for an idle agent that finished while you looked elsewhere.
# A trouble is retrying, stalled, looping or limit.
# Never use E: or T: on those options: they hold text from conversations.

set -gq @panewise_format_state '#{?#{==:#{@panewise_state},waiting},#[fg=colour16#,bg=colour220#,bold] waiting ,#{?@panewise_trouble,#[fg=colour231#,bg=colour160#,bold] #{@panewise_trouble} ,#{?#{==:#{@panewise_state},failed},#[fg=colour231#,bg=colour160#,bold] failed ,#{?@panewise_unseen,#[fg=colour16#,bg=colour114] done ,#{?#{==:#{@panewise_state},working},#[fg=colour231#,bg=colour25] working , idle }}}}}#[default]'
set -gq @panewise_format_pane '#{?@panewise_state, #{E:@panewise_format_state} #{?@panewise_context,#{@panewise_context} ,}#[bold]#{@panewise_title}#[default]#{?@panewise_background, [#{@panewise_background} in background],#{?@panewise_subagents, [#{@panewise_subagents} running],}}#{?@panewise_asking,: #{@panewise_asking},#{?@panewise_suggestion, - next: #{@panewise_suggestion},}} ,}'
set -gq @panewise_format_window '#{?#{==:#{@panewise_window_state},waiting},#[fg=colour16#,bg=colour220#,bold] ? ,#{?#{||:#{@panewise_window_trouble},#{==:#{@panewise_window_state},failed}},#[fg=colour231#,bg=colour160#,bold] ! ,#{?@panewise_window_unseen,#[fg=colour16#,bg=colour231] ✓ ,#{?#{==:#{@panewise_window_state},working},#[fg=colour231#,bg=colour25] … ,}}}}#[default]'
set -gq @panewise_format_status '#{?@panewise_alert, #[fg=colour231#,bg=colour160] #{@panewise_alert} #[default],}#{?@panewise_waiting, #[fg=colour16#,bg=colour220#,bold] #{@panewise_waiting} waiting #[default],}'

if -F '#{==:#{pane-border-status},off}' {
  set -g @panewise_was_border_status off
  set -g pane-border-status top
}
# The state comes first, where a long format or a narrow pane cannot push it out.
if -F '#{m:*@panewise_*,#{pane-border-format}}' '' {
  set -gF pane-border-format '##{E:@panewise_format_pane}#{pane-border-format}'
}
if -F '#{m:*@panewise_*,#{window-status-format}}' '' "set -ga window-status-format '#{E:@panewise_format_window}'"
if -F '#{m:*@panewise_*,#{window-status-current-format}}' '' "set -ga window-status-current-format '#{E:@panewise_format_window}'"
if -F '#{m:*@panewise_*,#{status-right}}' '' {
  set -ga status-right '#{E:@panewise_format_status}'
  set -gF @panewise_was_right_length '#{status-right-length}'
  set -gF status-right-length '#{e|+:#{status-right-length},40}'
}

# prefix B opens the board, and prefix J goes to the pane that needs you most, unless you use those keys.
if -b 'tmux list-keys -T prefix B 2>/dev/null | grep -qv panewise' '' {
  bind -N 'Open the panewise board' B display-popup -E -w 90% -h 85% "panewise board --popup"
}
if -b 'tmux list-keys -T prefix J 2>/dev/null | grep -qv panewise' '' {
  bind -N 'Go to the agent that needs you (panewise)' J run-shell -b "panewise jump >/dev/null 2>&1 || tmux display-message 'panewise: see panewise status'"
}
