// The part of OpenCode 1's interface for terminal plugins that panewise uses. The live tests hold it to this.

export interface Permission {
  id: string;
  permission: string;
  patterns: string[];
  metadata: { command?: string; filepath?: string; diff?: string };
}

export interface Question {
  id: string;
  questions: object[];
}

export interface Api {
  route: { current: { name: string; params?: { sessionID?: string } } };
  event: { on(type: string, handler: (event: { properties: { sessionID: string } }) => void): void };
  lifecycle: { onDispose(stop: () => void): void };
  state: {
    mcp(): { name: string; status: string }[];
    session: {
      get(id: string): { parentID?: string; directory: string } | undefined;
      status(id: string): { type: "idle" | "busy" | "retry" } | undefined;
      permission(id: string): Permission[];
      question(id: string): Question[];
    };
  };
  client: {
    mcp: { connect(request: { name: string }): Promise<unknown> };
    permission: {
      reply(request: { requestID: string; reply: "once" | "reject"; message?: string }): Promise<unknown>;
    };
    question: {
      reply(request: { requestID: string; answers: string[][] }): Promise<unknown>;
      reject(request: { requestID: string }): Promise<unknown>;
    };
  };
}
