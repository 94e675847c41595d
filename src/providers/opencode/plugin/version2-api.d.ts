// The part of OpenCode 2's interface for plugins that panewise uses. The live tests hold it to this.

export interface Permission {
  id: string;
  sessionID: string;
  action: string;
  resources: string[];
  source?: { messageID: string; id: string };
}

export interface Form {
  id: string;
  sessionID: string;
  metadata?: { kind?: string };
  fields: { key: string; type: string; description?: string; options?: object[] }[];
}

interface Message {
  content?: { id?: string; state?: { input?: object } }[];
}

export interface Sessions {
  get(id: string): { location?: { directory: string } } | undefined;
  root(id: string): string;
  family(id: string): string[];
  status(id: string): string;
  message: { get(session: string, id: string): Message | undefined };
  permission: {
    list(id: string): Permission[] | undefined;
    reply(request: {
      sessionID: string;
      requestID: string;
      decision: "once" | "reject";
      message?: string;
    }): Promise<unknown>;
  };
  form: {
    list(id: string): Form[] | undefined;
    reply(request: { sessionID: string; formID: string; answer: object }): Promise<unknown>;
    cancel(request: { sessionID: string; formID: string }): Promise<unknown>;
  };
}

export interface TerminalContext {
  data: { session: Sessions };
  ui: {
    router: { current(): { type: string; sessionID?: string } };
    tabs: { list(): { sessionID: string }[] };
  };
}

export interface ServerContext {
  event: {
    subscribe(options: { signal: AbortSignal }): AsyncIterable<{ type: string; data: { sessionID: string } }>;
  };
  session: {
    get(request: { sessionID: string }): Promise<{ parentID?: string; location: { directory: string } }>;
    hook(name: "context", handler: (request: { sessionID: string; system: object[] }) => Promise<void>): Promise<unknown>;
  };
}
